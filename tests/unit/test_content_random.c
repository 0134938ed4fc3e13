/* Random trees go through sync-back, and the kernel is the judge of where their links lead. */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"
#include "tests/support/content_rig.h"

enum {
    SEEDS = 60,
    DEPTH = 3,
    MOST_ENTRIES = 4 + 16 + 64,
};

static const char *const names[] = {"a", "b", "c", "d"};

struct entry {
    char *original, *copy;
    struct stat status;
    bool resolves_inside, resolves_outside;
};

struct tree {
    struct rng rng;
    struct entry entries[MOST_ENTRIES]; /* Each directory comes before what is in it. */
    size_t count;
};

static void make_link(struct rng *rng, const char *path)
{
    static const char *const steps[] = {"a", "b", "c", "d", "..", "..", "."};
    AUTO(buf_free) struct buf target = {0};
    for (uint32_t left = rng_below(rng, 4) + 1; left > 0; left--)
        buf_printf(&target, "%s%s", steps[rng_below(rng, COUNT(steps))], left > 1 ? "/" : "");
    assert_int_equal(symlink(buf_text(&target), path), 0);
}

static void grow(struct tree *tree, const char *parent, int depth)
{
    for (size_t i = 0; i < COUNT(names); i++) {
        AUTO(mem_free) char *path = mem_format("%s/%s", parent, names[i]);
        struct entry *entry = &tree->entries[tree->count++];
        entry->original = mem_format(RIG_ROOT RIG_WORK "%s", path);
        entry->copy = mem_format(RIG_ROOT RIG_RESULT "%s", path);

        uint32_t choice = rng_below(&tree->rng, 10);
        if (choice < 4 && depth < DEPTH) {
            assert_int_equal(mkdir(entry->original, 0700), 0);
            grow(tree, path, depth + 1);
        } else if (choice < 8) {
            make_link(&tree->rng, entry->original);
        } else if (choice < 9) {
            AUTO(fd_close) int fd = creat(entry->original, 0600);
            assert_int_equal(pwrite(fd, "x", 1, rng_below(&tree->rng, 20000)), 1);
        } else {
            assert_int_equal(mkfifo(entry->original, 0600), 0);
        }
    }
}

/* Asks where the links lead, and then gives everything else a random mode. */
static void settle(struct tree *tree)
{
    AUTO(mem_free) char *top = realpath(RIG_ROOT RIG_WORK, NULL);
    for (struct entry *entry = tree->entries; entry < tree->entries + tree->count; entry++) {
        AUTO(mem_free) char *end = realpath(entry->original, NULL);
        entry->resolves_inside = end != NULL && text_starts_with(end, top);
        entry->resolves_outside = end != NULL && !entry->resolves_inside;
    }
    for (size_t i = tree->count; i-- > 0;) {
        struct entry *entry = &tree->entries[i];
        assert_int_equal(lstat(entry->original, &entry->status), 0);
        if (!S_ISLNK(entry->status.st_mode))
            assert_int_equal(chmod(entry->original, rng_below(&tree->rng, ALLPERMS + 1)), 0);
        assert_int_equal(lstat(entry->original, &entry->status), 0);
    }
}

/* Returns whether the entry was copied. Unlocks directories for the checks that follow. */
static bool check_entry(const struct entry *entry)
{
    struct stat original, copy;
    assert_int_equal(lstat(entry->original, &original), 0);
    assert_int_equal(original.st_mode, entry->status.st_mode);
    if (lstat(entry->copy, &copy) < 0) {
        assert_true(S_ISFIFO(original.st_mode) ||
                    (S_ISLNK(original.st_mode) && !entry->resolves_inside));
        return false;
    }
    assert_false(S_ISFIFO(original.st_mode) || entry->resolves_outside);
    assert_int_equal(copy.st_mode, original.st_mode & ~(mode_t)(S_ISUID | S_ISGID));
    assert_memory_equal(&copy.st_mtim, &entry->status.st_mtim, sizeof copy.st_mtim);
    if (S_ISDIR(copy.st_mode))
        assert_int_equal(chmod(entry->original, 0700) + chmod(entry->copy, 0700), 0);
    else
        assert_int_equal(copy.st_size, original.st_size);
    return true;
}

static void check_seed(struct rig *rig, uint64_t seed)
{
    struct tree tree = {.rng = {seed}};
    assert_non_null(rig_prepare(rig, RIG_WORK, true));
    grow(&tree, "", 1);
    settle(&tree);
    const struct content_synced *synced = rig_sync(rig, false);
    assert_non_null(synced);

    size_t copied = 0;
    for (size_t i = 0; i < tree.count; i++) {
        copied += check_entry(&tree.entries[i]);
        free(tree.entries[i].original);
        free(tree.entries[i].copy);
    }
    assert_int_equal(copied + synced->skipped_count, tree.count);
}

static void test_everything_is_copied_faithfully_or_reported(void **state UNUSED)
{
    struct rig rig;
    rig_open(&rig);
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        print_message("%d ", (int)seed);
        check_seed(&rig, seed);
    }
    print_message("\n");
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_everything_is_copied_faithfully_or_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

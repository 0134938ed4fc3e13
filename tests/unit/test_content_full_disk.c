/* The disk is a small tmpfs, in namespaces of this test's own. It starts full, and gains room a
 * little at a time, so that sync-back runs out at each of its steps in turn. */
#include <stdio.h>
#include <unistd.h>

#include "tests/support/content_rig.h"

static const struct shortage_case {
    const char *name;
    const char *fill, *make_room;
} shortage_cases[] = {
    {"no blocks", "cat /dev/zero >state/filler", "truncate -s -4K state/filler"},
    {"no inodes", "touch state/filler{1..200}", "set -- state/filler*; rm $1"},
};

static void test_nothing_is_lost_at_any_step(void **state)
{
    const struct shortage_case *row = *state;
    struct rig rig;
    rig_open(&rig);
    assert_script("mount -t tmpfs -o size=4M,nr_inodes=100 tmpfs state; mkdir old new new/d; "
                  "echo 1 >old/a; echo 2 >new/a; seq 3000 >new/d/b; ln new/a new/c; ln -s a new/l");
    assert_non_null(rig_prepare(&rig, RIG_WORK, true));
    assert_script("cp -a old/. $WORK");
    assert_non_null(rig_sync(&rig, false));
    AUTO(mem_free) char *fill = mem_format("cp -a new/. $WORK; ! %s 2>/dev/null", row->fill);
    assert_script(fill);

    int failures = 0;
    for (; rig_sync(&rig, true) == NULL; failures++) {
        assert_contains(rig.err.message, "No space left on device");
        assert_script("diff -r new $WORK; diff -r old $RESULT >/dev/null || diff -r new $RESULT");
        rig_await("[ -z \"$(ls $ROOT/.berth/trash)$(ls $ROOT/.berth/staging)\" ]");
        assert_script(row->make_room);
    }
    assert_in_range(failures, 3, 30);
    assert_script("diff -r new $RESULT; [ ! -e $WORK ]; umount -l state");
    rig_close(&rig);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return run_table(shortage_cases, test_nothing_is_lost_at_any_step);
    execlp("unshare", "unshare", "--map-root-user", "--mount", argv[0], "inside", NULL);
    perror("unshare");
    return 1;
}

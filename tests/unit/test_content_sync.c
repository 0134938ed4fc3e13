#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/content/walk.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"
#include "tests/support/content_rig.h"

#define OUT ": a link that leads out of the workspace"
#define LEAVES_NOTHING "[ -z \"$(find $ROOT/.berth/{trash,staging} -mindepth 1 -prune)\" ]"

/* `check` holds in the original after a sync, and in the result after that and after a discard. */
static const struct tree_case {
    const char *name;
    const char *build, *check;
    const char *result_check; /* Holds in the result alone. */
    const char *skipped;
} tree_cases[] = {
    {"files, directories and times",
     "mkdir -p a/b empty; echo hi >a/b/f; chmod 751 a/b/f; ln -s f a/b/l; "
     "touch -hd @1000.5 a/b/f a/b/l a/b a .",
     "[ $(cat a/b/l) = hi ]; [ -d empty ]; [ $(stat -c %a a/b/f) = 751 ]; "
     "[ \"$(stat -c %.1Y . a a/b a/b/f a/b/l | uniq)\" = 1000.5 ]",
     "", ""},
    {"odd names",
     "for n in $'a\\nb' $'\\xff\\xfe' -rf ' ' ... '%s%n' .berth tree shared $(printf %0255d 0); do "
     "echo \"$n\" >\"./$n\"; done",
     "shopt -s dotglob; set -- *; [ $# = 10 ]; for n; do [ \"$(<\"./$n\")\" = \"$n\" ]; done", "",
     ""},
    {"setuid and setgid are dropped", "echo x >f; mkdir d; chmod 6755 f; chmod 3775 d", "[ -s f ]",
     "[ \"$(stat -c %a f d | xargs)\" = '755 1775' ]", ""},
    {"unreadable modes",
     "mkdir -p d/e r x; echo 1 >f; echo 2 >d/e/f; echo 3 >r/f; echo 4 >x/f; ln -s e d/l; "
     "chmod 0 f d/e/f d/e d; chmod 400 r; chmod 100 x",
     "[ \"$(stat -c %a f d r x | xargs)\" = '0 0 400 100' ]; chmod 700 d r; "
     "[ $(stat -c %a d/e) = 0 ]; chmod 700 d/e; [ $(stat -c %a d/e/f) = 0 ]; chmod 400 f d/e/f; "
     "[ \"$(cat f d/l/f r/f x/f | xargs)\" = '1 2 3 4' ]; chmod 0 f d/e/f d/e d; chmod 400 r",
     "", ""},
    {"holes stay holes",
     "echo start >f; echo middle | dd of=f bs=1G seek=100 status=none; truncate -s 200G f",
     "[ $(stat -c %s f) = $((200 << 30)) ]; [ $(stat -c %b f) -lt 20000 ]; [ $(head -c5 f) = start "
     "]; "
     "[ $(dd if=f bs=1 skip=100G count=6 status=none) = middle ]",
     "", ""},
    {"hard links stay hard links",
     "mkdir a b; echo x >a/f; for i in {1..50}; do ln a/f b/$i; done; chmod 0 a",
     "[ $(stat -c %h b/7) = 51 ]; [ b/1 -ef b/50 ]; [ $(<b/1) = x ]", "", ""},
    {"special files are reported",
     "mkdir d; mkfifo d/$'\\e[2Jpipe'; "
     "/usr/bin/python3 -c 'import socket as s; s.socket(s.AF_UNIX).bind(\"sock\")'",
     "[ -d d ]", "[ \"$(find . | xargs)\" = '. ./d' ]", "d/\\x1b[2Jpipe: a FIFO|sock: a socket"},
    {"links that stay inside are kept",
     "mkdir -p a/b; touch f; ln -s ../../f a/b/up; ln -s a/b in; ln -s in/../../f round; "
     "ln -s gone dangling; ln -s loop loop; ln -s .//a/ dot",
     "[ a/b/up -ef f ]; [ round -ef f ]; [ -L dangling ]; [ -L loop ]; [ $(readlink dot) = .//a/ ]",
     "", ""},
    {"links that lead out are reported",
     "mkdir d; ln -s $WORK/d absolute; ln -s .. up; ln -s ../../claim/d d/back; ln -s .. d/top; "
     "ln -s d/top/.. sly; ln -s sly/x chain; ln -s gone/../.. unborn",
     "[ d/top -ef . ]", "[ \"$(find . | xargs)\" = '. ./d ./d/top' ]",
     "absolute" OUT "|chain" OUT "|d/back" OUT "|sly" OUT "|unborn" OUT "|up" OUT},
    {"deeper than any path and than the descriptor limit",
     "/usr/bin/python3 -c 'import os\n"
     "for i in range(1500): os.mkdir(\"level\"); os.chdir(\"level\")\n"
     "open(\"f\", \"w\").write(\"deep\"); os.symlink(\"../level/f\", \"l\"); "
     "os.symlink(\"../\" * 1000, \"high\"); os.mkdir(\"locked\", 0)'",
     "/usr/bin/python3 -c 'import os\n"
     "for i in range(1500): os.chdir(\"level\")\n"
     "assert open(\"l\").read() == \"deep\" and os.path.isdir(\"high\")\n"
     "assert os.stat(\"locked\").st_mode & 0o777 == 0'",
     "", ""},
};

static void check_in(const char *directory, const char *script)
{
    AUTO(mem_free) char *whole = mem_format("cd %s; %s", directory, script);
    assert_script(whole);
}

static void open_with_work(struct rig *rig, const char *build)
{
    rig_open(rig);
    assert_non_null(rig_prepare(rig, RIG_WORK, true));
    check_in("$WORK", build);
}

static const struct content_synced *must_sync(struct rig *rig, bool discard)
{
    const struct content_synced *synced = rig_sync(rig, discard);
    if (synced == NULL)
        fail_msg("%s", rig->err.message);
    return synced;
}

static void assert_sync_fails(struct rig *rig, const char *cause)
{
    assert_null(rig_sync(rig, true));
    assert_string_equal(rig->err.reason, BERTH_REASON_SYNC_FAILED);
    assert_contains(rig->err.message, cause);
}

/* Returns the limit that it replaces. */
static rlim_t set_limit(unsigned resource, rlim_t soft)
{
    struct rlimit old;
    assert_int_equal(getrlimit(resource, &old), 0);
    assert_int_equal(setrlimit(resource, &(struct rlimit){soft, old.rlim_max}), 0);
    return old.rlim_cur;
}

static void test_tree_comes_through(void **state)
{
    const struct tree_case *row = *state;
    struct rig rig;
    open_with_work(&rig, row->build);
    for (int discard = 0; discard <= 1; discard++) {
        const struct content_synced *synced = must_sync(&rig, discard);
        AUTO(mem_free) char *skipped = strlist_join(&synced->skipped, "|");
        assert_true(synced->found && synced->published);
        assert_string_equal(skipped, row->skipped);
        assert_int_equal(synced->skipped_count, synced->skipped.count);
        check_in("$RESULT", row->check);
        check_in("$RESULT", row->result_check);
        check_in(discard ? "." : "$WORK", discard ? "[ ! -e $WORK ]" : row->check);
    }
    rig_await(LEAVES_NOTHING);
    rig_close(&rig);
}

static void test_later_sync_replaces_the_result(void **state UNUSED)
{
    struct rig rig;
    open_with_work(&rig, "touch old; mkdir -p $RESULT-other; touch $RESULT-other/theirs");
    must_sync(&rig, false);
    assert_script("mv $WORK/{old,new}; chmod 0 $WORK $RESULT");
    must_sync(&rig, true);
    assert_script("[ $(ls $RESULT) = new ]; [ -e $RESULT-other/theirs ]; [ ! -e $WORK ]");
    rig_close(&rig);
}

static void test_empty_or_missing_directory_leaves_the_result_alone(void **state UNUSED)
{
    struct rig rig;
    rig_open(&rig);
    const struct content_synced *synced = must_sync(&rig, true);
    assert_false(synced->found || synced->published);

    assert_script("mkdir -p $WORK $RESULT; touch $RESULT/earlier");
    for (int discard = 0; discard <= 1; discard++) {
        synced = must_sync(&rig, discard);
        assert_true(synced->found && !synced->published);
    }
    synced = must_sync(&rig, true);
    assert_true(!synced->found && synced->published);
    assert_script("[ -e $RESULT/earlier ]; [ ! -e $WORK ]");
    rig_close(&rig);
}

static void test_report_is_bounded(void **state UNUSED)
{
    struct rig rig;
    open_with_work(&rig, "d=$(printf %0250d 0); mkdir -p $d/$d; cd $d/$d; mkfifo pipe{100..249}");
    const struct content_synced *synced = must_sync(&rig, true);
    assert_int_equal(synced->skipped_count, 150);
    assert_int_equal(synced->skipped.count, CONTENT_SKIPPED_LIMIT);
    assert_contains(synced->skipped.items[0], "0[...]0");
    assert_true(text_ends_with(synced->skipped.items[0], "0/pipe100: a FIFO"));
    rig_close(&rig);
}

static void test_no_link_is_followed_at_the_destination(void **state UNUSED)
{
    struct rig rig;
    open_with_work(&rig, "touch f");
    assert_script("mkdir outside; ln -s $PWD/outside $(dirname $RESULT)");
    assert_sync_fails(&rig, "a symbolic link is in the way");
    assert_script("d=$(dirname $RESULT); rm $d; mkdir $d; ln -s $PWD/outside $RESULT");
    assert_sync_fails(&rig, "a symbolic link is in the way");
    assert_script("rmdir outside; rm $RESULT");
    must_sync(&rig, true);
    assert_script("[ -e $RESULT/f ]");
    rig_close(&rig);
}

static void test_misplaced_paths_are_refused(void **state UNUSED)
{
    static const char *const paths[][2] = {
        {RIG_WORK, "w/n/sandboxes/other"}, {RIG_WORK, "w/n/sessions/a/b"},
        {RIG_WORK, "w/n/../../../x"},      {RIG_WORK, "/w/n/results/x"},
        {RIG_WORK, ".berth/trash/x"},      {RIG_WORK, "w/n"},
        {RIG_RESULT, "w/n/results/x"},     {"w/n/sandboxes/..", RIG_RESULT},
    };
    struct rig rig;
    open_with_work(&rig, "touch f");
    for (size_t i = 0; i < COUNT(paths); i++) {
        struct content_sync *request = rig_sync_request(true);
        mem_set(&request->directory, paths[i][0]);
        mem_set(&request->destination, paths[i][1]);
        assert_null(rig_call(&rig, request));
        assert_contains(rig.err.message, "cannot be published");
    }
    rig_close(&rig);
}

static void open_with_large_change(struct rig *rig)
{
    open_with_work(rig, "echo first >a");
    must_sync(rig, false);
    assert_script("echo second >$WORK/a; head -c 2M /dev/urandom >large; cp large $WORK");
}

static void assert_nothing_was_lost(struct rig *rig)
{
    assert_script("[ $(ls $RESULT) = a ]; [ $(<$RESULT/a) = first ]");
    must_sync(rig, true);
    assert_script("[ $(<$RESULT/a) = second ]; cmp large $RESULT/large");
    rig_await(LEAVES_NOTHING);
}

static void test_failed_write_loses_nothing(void **state UNUSED)
{
    struct rig rig;
    open_with_large_change(&rig);
    signal(SIGXFSZ, SIG_IGN);
    rlim_t usual = set_limit(RLIMIT_FSIZE, 1 << 20);
    const struct content_synced *synced = rig_sync(&rig, true);
    set_limit(RLIMIT_FSIZE, usual);
    assert_null(synced);
    assert_contains(rig.err.message, "large: File too large");
    assert_nothing_was_lost(&rig);
    rig_close(&rig);
}

/* This program again, as a service that the kernel kills in the middle of its copy. */
static int sync_and_die(const char *scratch)
{
    AUTO(mem_free) char *root = mem_format("%s/state/content", scratch);
    struct rig rig = {.system = actor_system_new(&(struct actor_system_options){0}, NULL)};
    rig.content = content_spawn(rig.system, root);
    signal(SIGXFSZ, SIG_DFL);
    set_limit(RLIMIT_CORE, 0);
    set_limit(RLIMIT_FSIZE, 1 << 20);
    rig_sync(&rig, true);
    return 0;
}

static void test_crash_loses_nothing(void **state UNUSED)
{
    struct rig rig;
    open_with_large_change(&rig);
    assert_script("{ /proc/$PPID/exe $PWD || [ $(kill -l $?) = XFSZ ]; } 2>/dev/null; "
                  "[ -e $ROOT/.berth/staging/*/tree/a ]");
    assert_non_null(rig_call(&rig, message_new(&content_sweep_type)));
    assert_nothing_was_lost(&rig);
    rig_close(&rig);
}

static void *keep_swapping(void *stop)
{
    while (!atomic_load((atomic_bool *)stop)) {
        renameat2(AT_FDCWD, RIG_ROOT RIG_WORK "/d", AT_FDCWD, RIG_ROOT RIG_WORK "/to-directory",
                  RENAME_EXCHANGE);
        renameat2(AT_FDCWD, RIG_ROOT RIG_WORK "/f", AT_FDCWD, RIG_ROOT RIG_WORK "/to-file",
                  RENAME_EXCHANGE);
        renameat2(AT_FDCWD, RIG_ROOT RIG_WORK "/g", AT_FDCWD, RIG_ROOT RIG_WORK "/pipe",
                  RENAME_EXCHANGE);
    }
    return NULL;
}

static void test_changing_tree_leads_nowhere_else(void **state UNUSED)
{
    struct rig rig;
    open_with_work(&rig, "o=$OLDPWD/outside; mkdir d $o; echo secret >$o/s; touch f g steady; "
                         "chmod 0 f; mkfifo pipe; ln -s $o to-directory; ln -s $o/s to-file");
    atomic_bool stop = false;
    pthread_t swapper;
    assert_int_equal(pthread_create(&swapper, NULL, keep_swapping, &stop), 0);
    bool held = true;
    for (int i = 0; i < 30 && held; i++) {
        held = rig_sync(&rig, false) != NULL &&
               rig_script_passes("[ -e $RESULT/steady ]; [ $(stat -c %a outside/s) = 644 ]; "
                                 "[ -z \"$(find $RESULT ! -type d ! -empty)\" ]");
    }
    atomic_store(&stop, true);
    pthread_join(swapper, NULL);
    assert_null(rig.err.message);
    assert_true(held);
    rig_close(&rig);
}

static enum walk_verdict hoist_at_the_bottom(void *context UNUSED, const struct walk_entry *entry)
{
    if (text_equal(entry->name, "bottom"))
        assert_script("cd $WORK; mv $(seq -s/ 30) hoisted");
    return WALK_ON;
}

/* Thirty steps up by ".." from there would end far above the workspace. */
static void test_walk_does_not_climb_from_a_moved_directory(void **state UNUSED)
{
    struct rig rig;
    open_with_work(&rig, "mkdir -p $(seq -s/ 30)/bottom");
    const struct walk_visitor visitor = {.visit = hoist_at_the_bottom};
    assert_int_equal(walk_tree(AT_FDCWD, RIG_ROOT RIG_WORK, &visitor, NULL, &rig.err), -1);
    assert_contains(rig.err.message, "29/30: it was moved");
    rig_close(&rig);
}

static void test_restart_keeps_the_order_of_requests(void **state UNUSED)
{
    struct rig rig;
    open_with_work(&rig, "touch {1..200}");
    actor_system_send(rig.system, rig.content, rig_sync_request(true));
    actor_system_kill(rig.system, rig.content);
    assert_string_equal(rig_prepare(&rig, RIG_WORK, false)->previous_work, RIG_RESULT);
    assert_script("rmdir $WORK; [ $(ls $RESULT | wc -l) = 200 ]");
    rig_close(&rig);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return sync_and_die(argv[1]);
    set_limit(RLIMIT_NOFILE, 128);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_later_sync_replaces_the_result),
        cmocka_unit_test(test_empty_or_missing_directory_leaves_the_result_alone),
        cmocka_unit_test(test_report_is_bounded),
        cmocka_unit_test(test_no_link_is_followed_at_the_destination),
        cmocka_unit_test(test_misplaced_paths_are_refused),
        cmocka_unit_test(test_failed_write_loses_nothing),
        cmocka_unit_test(test_crash_loses_nothing),
        cmocka_unit_test(test_changing_tree_leads_nowhere_else),
        cmocka_unit_test(test_walk_does_not_climb_from_a_moved_directory),
        cmocka_unit_test(test_restart_keeps_the_order_of_requests),
    };
    return run_table(tree_cases, test_tree_comes_through) +
           cmocka_run_group_tests(tests, NULL, NULL);
}

/* Preparing, guarding and sweeping directories. */
#include "proto/reasons.h"
#include "tests/support/content_rig.h"

#define SESSION "w/n/sessions/chat"

enum {
    LIMIT = 1 << 20,
    KEEP_MS = 1000,
};

static const struct content_prepared *prepare_from(struct rig *rig, const char *from)
{
    struct content_prepare *request = rig_prepare_request(RIG_WORK);
    request->from = mem_format("%s/%s", rig->scratch, from);
    request->size_limit = LIMIT;
    return rig_call(rig, request);
}

static int64_t sweep(struct rig *rig, int64_t now_ms, const char *in_use)
{
    struct content_sweep *request = message_new(&content_sweep_type);
    request->now_ms = now_ms;
    request->keep_ms = KEEP_MS;
    if (in_use != NULL)
        strlist_add(&request->in_use, in_use);
    const struct content_swept *swept = rig_call(rig, request);
    assert_non_null(swept);
    return swept->next_ms;
}

/* An owner that ends the test's wait, with the size that it was told as the status. */
static void on_over_limit(struct actor *self, void *message)
{
    actor_system_quit(actor_system_of(self), (int)((struct content_over_limit *)message)->size);
}

static void give_up(struct actor *self, struct actor_timer *timer UNUSED)
{
    actor_system_quit(actor_system_of(self), 0);
}

static void start_owner(struct actor *self, const void *args UNUSED)
{
    actor_timer_start(self, actor_state(self), actor_now(self) + RIG_PATIENCE_MS, give_up);
}

static struct actor_ref prepare_guarded(struct rig *rig, const char *directory, int64_t limit)
{
    static const struct actor_handler handlers[] = {{&content_over_limit_type, on_over_limit}, {0}};
    static const struct actor_kind kind = {.name = "owner",
                                           .state_size = sizeof(struct actor_timer),
                                           .handlers = handlers,
                                           .start = start_owner};
    struct actor_ref owner = actor_system_spawn(rig->system, &kind, &(struct actor_options){0});
    struct content_prepare *request = rig_prepare_request(directory);
    request->owner = owner;
    request->size_limit = limit;
    assert_non_null(rig_call(rig, request));
    return owner;
}

static void test_only_a_fresh_directory_starts_empty(void **state)
{
    struct rig *rig = *state;
    AUTO(mem_free) char *path = mem_format("%s/" RIG_ROOT RIG_WORK, rig->scratch);
    assert_string_equal(rig_prepare(rig, RIG_WORK, false)->path, path);
    assert_script("touch $WORK/f; chmod 0 $WORK");
    assert_non_null(rig_prepare(rig, RIG_WORK, false));
    assert_script("[ -e $WORK/f ]; chmod 0 $WORK");
    assert_non_null(rig_prepare(rig, RIG_WORK, true));
    assert_script("rmdir $WORK; [ -e $ROOT/.berth/aside/claim-*/f ]");
}

static void test_link_is_never_taken_for_a_directory(void **state)
{
    struct rig *rig = *state;
    assert_script("mkdir -p outside $(dirname $WORK); touch outside/f; ln -s $PWD/outside $WORK");
    assert_null(rig_prepare(rig, RIG_WORK, false));
    assert_string_equal(rig->err.reason, BERTH_REASON_WORKSPACE);
    assert_null(rig_sync(rig, true));
    assert_non_null(rig_prepare(rig, RIG_WORK, true));
    assert_script("rmdir $WORK; [ -e outside/f ]; [ ! -e $RESULT ]");
    assert_null(rig_prepare(rig, "w/n/sandboxes/../../../x", true));
}

static void test_new_directory_knows_where_the_last_work_went(void **state)
{
    struct rig *rig = *state;
    assert_null(rig_prepare(rig, RIG_WORK, true)->previous_work);
    assert_script("touch $WORK/f");
    assert_non_null(rig_sync(rig, true));
    rig_restart(rig);
    assert_string_equal(rig_prepare(rig, RIG_WORK, true)->previous_work, RIG_RESULT);
    assert_null(rig_prepare(rig, RIG_WORK, false)->previous_work);
    assert_non_null(rig_sync(rig, true));
    assert_null(rig_prepare(rig, RIG_WORK, true)->previous_work);
}

static void test_newer_layout_is_refused(void **state)
{
    struct rig *rig = *state;
    assert_script("mkdir -p $ROOT/.berth; echo 2 >$ROOT/.berth/format");
    assert_null(rig_prepare(rig, RIG_WORK, true));
    assert_contains(rig->err.message, "newer berth");
    assert_null(rig_call(rig, message_new(&content_sweep_type)));
    assert_script("[ $(find $ROOT | wc -l) = 3 ]");
}

static void test_copy_keeps_links_and_leaves_out_the_state(void **state)
{
    struct rig *rig = *state;
    assert_script("mkdir d; echo x >d/f; chmod 4755 d/f; mkfifo pipe; touch state/token; "
                  "ln -s /nowhere .out; ln -s d in; ln -s ../.. up");
    assert_non_null(prepare_from(rig, "."));
    assert_script("cd $WORK; [ \"$(LC_ALL=C ls -A | xargs)\" = '.out d in up' ]; "
                  "[ \"$(readlink .out in up | xargs)\" = '/nowhere d ../..' ]; "
                  "[ $(stat -c %a d/f) = 755 ]; echo changed >d/f; [ $(<$OLDPWD/d/f) = x ]");
    assert_non_null(prepare_from(rig, "."));
    assert_script("[ $(<$WORK/d/f) = changed ]");
}

static void test_failed_copy_leaves_no_directory(void **state)
{
    static const char *const cases[][2] = {
        {"missing", "No such file"},
        {"large/f", "Not a directory"},
        {"large", "sizeLimit"},
        {"state", "berth's own state"},
    };
    struct rig *rig = *state;
    assert_script("mkdir large; head -c 2M /dev/urandom >large/f");
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_null(prepare_from(rig, cases[i][0]));
        assert_contains(rig->err.message, cases[i][1]);
        assert_script("[ ! -e $WORK ]");
    }
}

static void test_sweep_waits_and_spares_results_and_mounts(void **state)
{
    struct rig *rig = *state;
    assert_script("mkdir -p $WORK/old $RESULT/sandboxes/x $ROOT/w/n/lent/sessions/x");
    assert_non_null(rig_prepare(rig, RIG_WORK, true));
    assert_non_null(rig_prepare(rig, SESSION, false));
    assert_script("mkdir -m 0 $WORK/locked");
    assert_int_equal(sweep(rig, 5000, SESSION), 6000);
    rig_restart(rig);
    assert_int_equal(sweep(rig, 5999, NULL), 6000);
    assert_script("[ -e $WORK ]; [ -e $ROOT/.berth/aside/*/old ]");
    assert_int_equal(sweep(rig, 6000, NULL), 6999);
    assert_script("[ ! -e $WORK ]; [ -e $ROOT/" SESSION " ]");
    assert_int_equal(sweep(rig, 6999, NULL), 0);
    assert_script("[ ! -e $ROOT/" SESSION " ]; [ -e $RESULT/sandboxes/x ]");
    assert_script("[ -e $ROOT/w/n/lent/sessions/x ]");
    rig_await("[ -z \"$(find $ROOT/.berth/{trash,aside,unused} -mindepth 1 -prune)\" ]");
}

static void test_use_starts_the_wait_anew(void **state)
{
    struct rig *rig = *state;
    assert_non_null(rig_prepare(rig, SESSION, false));
    assert_int_equal(sweep(rig, 1000, NULL), 2000);
    assert_non_null(rig_prepare(rig, SESSION, false));
    assert_int_equal(sweep(rig, 3000, NULL), 4000);
    assert_int_equal(sweep(rig, 5000, SESSION), 0);
    assert_int_equal(sweep(rig, 7000, NULL), 8000);
}

static void test_guarded_directory_is_in_use_until_its_owner_stops(void **state)
{
    struct rig *rig = *state;
    struct actor_ref owner = prepare_guarded(rig, RIG_WORK, 0);
    assert_int_equal(sweep(rig, 1000, NULL), 0);
    actor_system_stop(rig->system, owner);
    for (int tries = 0; sweep(rig, 3000, NULL) == 0; tries++)
        assert_true(tries < 1000);
    assert_int_equal(sweep(rig, 4000, NULL), 0);
    assert_script("[ ! -e $WORK ]");
}

static const struct growth_case {
    const char *name;
    const char *before, *after; /* Scripts for either side of the prepare. */
} growth_cases[] = {
    {"one large file", "", "head -c 2M /dev/urandom >$WORK/f"},
    {"many empty files", "", "touch $WORK/{1..300}"},
    {"behind a locked directory", "",
     "mkdir d; head -c 2M /dev/urandom >d/f; mkdir outer; mv d outer; chmod 0 outer/d; mv outer "
     "$WORK"},
    {"with no change in free space", "head -c 2M /dev/urandom >f", "sleep 1.5; mv f $WORK"},
    {"too large already", "mkdir -p $WORK; head -c 2M /dev/urandom >$WORK/f", ""},
};

static void test_owner_hears_of_growth(void **state)
{
    const struct growth_case *row = *state;
    struct rig rig;
    rig_open(&rig);
    assert_script(row->before);
    prepare_guarded(&rig, SESSION, LIMIT);
    prepare_guarded(&rig, RIG_WORK, LIMIT);
    actor_system_kill(rig.system, rig.content);
    assert_script(row->after);
    assert_in_range(actor_system_wait(rig.system), LIMIT + 1, 3 * LIMIT);
    rig_close(&rig);
}

static void test_holes_and_hard_links_cost_little(void **state)
{
    struct rig *rig = *state;
    assert_script("mkdir -p $WORK $ROOT/" SESSION "; cd $WORK; truncate -s 1G hole; "
                  "head -c 600K /dev/urandom >f; ln f g; head -c 9M /dev/urandom >$ROOT/" SESSION
                  "/f");
    prepare_guarded(rig, RIG_WORK, LIMIT);
    prepare_guarded(rig, SESSION, LIMIT); /* Measured second, and the first to be reported. */
    assert_in_range(actor_system_wait(rig->system), 9 * LIMIT, 10 * LIMIT);
}

static const struct content_synced *discard_if_empty(struct rig *rig)
{
    struct content_sync *request = rig_sync_request(true);
    request->if_empty = request->reusable = true;
    return rig_call(rig, request);
}

static void test_a_discard_if_empty_leaves_work_alone(void **state)
{
    struct rig *rig = *state;
    assert_true(rig_prepare(rig, RIG_WORK, true)->made);
    assert_script("touch $WORK/f");
    assert_true(discard_if_empty(rig)->declined);
    assert_script("[ -e $WORK/f ]; [ ! -e $RESULT ]; rm $WORK/f");
    assert_false(discard_if_empty(rig)->declined);
    assert_script("[ ! -e $WORK ]");
}

static void test_the_next_directory_shows_nothing_of_the_last(void **state)
{
    static const char *const traces[] = {
        "true",
        "touch -d 2001-01-01 $WORK",
        "chmod 1777 $WORK",
        "chattr +d $WORK 2>/dev/null || true",
        "cd $WORK; seq -f %0200g 100 | xargs touch; rm ./*",
        "python3 -c 'import os, sys; os.setxattr(sys.argv[1], \"user.x\", b\"\")' $WORK || true",
    };
    struct rig *rig = *state;
    assert_non_null(rig_prepare(rig, RIG_WORK, true));
    assert_script(
        "echo 'stat -c \"%A %s\" $WORK; ls -A $WORK; lsattr -d $WORK; find $WORK -mtime +1;"
        " python3 -c \"import os, sys; print(os.listxattr(sys.argv[1]))\" $WORK' >look;"
        ". ./look >new 2>&1 || true");
    for (size_t i = 0; i < COUNT(traces); i++) {
        assert_script(traces[i]);
        assert_true(discard_if_empty(rig)->found);
        assert_non_null(rig_prepare(rig, RIG_WORK, true));
        assert_script(". ./look >now 2>&1 || true; cmp new now");
    }
}

static void test_spare_directories_of_an_earlier_run_are_swept(void **state)
{
    struct rig *rig = *state;
    assert_script("mkdir -p $ROOT/.berth/spare/00000000-0");
    sweep(rig, 1, NULL);
    assert_script("rmdir $ROOT/.berth/spare");
}

static int set_up(void **state)
{
    *state = mem_zalloc(sizeof(struct rig));
    rig_open(*state);
    return 0;
}

static int tear_down(void **state)
{
    rig_close(*state);
    mem_free(state);
    return 0;
}

#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(test_only_a_fresh_directory_starts_empty),
        RIG_TEST(test_link_is_never_taken_for_a_directory),
        RIG_TEST(test_new_directory_knows_where_the_last_work_went),
        RIG_TEST(test_a_discard_if_empty_leaves_work_alone),
        RIG_TEST(test_the_next_directory_shows_nothing_of_the_last),
        RIG_TEST(test_spare_directories_of_an_earlier_run_are_swept),
        RIG_TEST(test_newer_layout_is_refused),
        RIG_TEST(test_copy_keeps_links_and_leaves_out_the_state),
        RIG_TEST(test_failed_copy_leaves_no_directory),
        RIG_TEST(test_sweep_waits_and_spares_results_and_mounts),
        RIG_TEST(test_use_starts_the_wait_anew),
        RIG_TEST(test_guarded_directory_is_in_use_until_its_owner_stops),
        RIG_TEST(test_holes_and_hard_links_cost_little),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) +
           run_table(growth_cases, test_owner_hears_of_growth);
}

/* A warm sandbox's directory: standing in for a claim's own, and what becomes of it. */
#include "tests/support/content_rig.h"

#define WARM "w/n/sandboxes/warm-0123abcd-0123456789abcdef"
#define SESSION "w/n/sessions/chat"

static struct actor_ref new_owner(const struct rig *rig)
{
    static const struct actor_handler handlers[] = {{0}};
    static const struct actor_kind kind = {.name = "owner", .handlers = handlers};
    return actor_system_spawn(rig->system, &kind, &(struct actor_options){0});
}

static struct actor_ref stock(struct rig *rig)
{
    struct content_prepare *request = rig_prepare_request(WARM);
    struct actor_ref pool = request->owner = new_owner(rig);
    assert_non_null(rig_call(rig, request));
    return pool;
}

static const struct content_prepared *adopt(struct rig *rig)
{
    struct content_prepare *request = rig_prepare_request(WARM);
    request->in_place_of = mem_strdup(SESSION);
    request->owner = new_owner(rig);
    assert_non_null(rig_call(rig, request));
    return (struct content_prepared *)rig->reply;
}

static void discard(const struct rig *rig, struct actor_ref pool)
{
    struct content_discard *request = message_new(&content_discard_type);
    request->directory = mem_strdup(WARM);
    request->owner = pool;
    actor_system_send(rig->system, rig->content, request);
}

static const struct content_synced *end_claim(struct rig *rig, bool released)
{
    struct content_sync *request = rig_sync_request(released);
    mem_set(&request->directory, WARM);
    request->home = mem_strdup(SESSION);
    assert_non_null(rig_call(rig, request));
    return (struct content_synced *)rig->reply;
}

static void sweep(struct rig *rig)
{
    struct content_sweep *request = message_new(&content_sweep_type);
    request->keep_ms = RIG_PATIENCE_MS;
    assert_non_null(rig_call(rig, request));
}

static void test_a_session_gets_its_name_back_and_may_then_be_released(UNUSED void **state)
{
    AUTO(rig_close) struct rig rig;
    rig_open(&rig);
    struct actor_ref pool = stock(&rig);
    assert_false(adopt(&rig)->declined);
    assert_script("echo kept > $ROOT/" WARM "/file; chmod 0 $ROOT/" WARM);
    discard(&rig, pool);

    assert_true(end_claim(&rig, false)->published);
    assert_true(end_claim(&rig, false)->published);
    assert_script("test -f $ROOT/" SESSION "/file; test ! -e $ROOT/" WARM);
    assert_true(end_claim(&rig, true)->published);
    assert_script("test ! -e $ROOT/" SESSION "; chmod u+rwx $RESULT; test -f $RESULT/file");
}

static void test_a_session_with_a_directory_leaves_it_to_the_pool(UNUSED void **state)
{
    AUTO(rig_close) struct rig rig;
    rig_open(&rig);
    assert_non_null(rig_prepare(&rig, SESSION, false));
    struct actor_ref pool = stock(&rig);
    assert_true(adopt(&rig)->declined);
    assert_script("touch $ROOT/" WARM "/of-its-server");
    discard(&rig, pool);
    rig_await("test ! -e $ROOT/" WARM);
}

static void test_only_one_that_is_empty_and_unowned_is_swept_at_once(UNUSED void **state)
{
    AUTO(rig_close) struct rig rig;
    rig_open(&rig);
    stock(&rig);
    sweep(&rig);
    assert_script("touch $ROOT/" WARM "/work");
    rig_restart(&rig);
    sweep(&rig);
    assert_script("rm $ROOT/" WARM "/work");
    sweep(&rig);
    assert_script("test ! -e $ROOT/" WARM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_session_gets_its_name_back_and_may_then_be_released),
        cmocka_unit_test(test_a_session_with_a_directory_leaves_it_to_the_pool),
        cmocka_unit_test(test_only_one_that_is_empty_and_unowned_is_swept_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

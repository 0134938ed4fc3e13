/* What the API does before its resources are in force, and when the store cannot keep up. */
#include "actors/api/api.h"

#include <stdlib.h>
#include <unistd.h>

#include "actors/reconciler/reconciler.h"
#include "actors/store/store.h"
#include "runtime/io/socket.h"
#include "tests/support/loop.h"

#define GET(path) "GET " path " HTTP/1.1\r\n\r\n"

/* One actor stands in for both the reconciler and the store. */
struct stand_in {
    bool open;
};

static const struct message_type open_type = {.name = "open", .size = sizeof(struct message)};

static void on_open(struct actor *self, void *message UNUSED)
{
    ((struct stand_in *)actor_state(self))->open = true;
}

static void refuse(struct actor *self, void *message)
{
    actor_refuse(self, ((struct message *)message)->reply_to, BERTH_REASON_OVERLOADED, "full");
}

static void on_settle(struct actor *self, void *message)
{
    if (((struct stand_in *)actor_state(self))->open)
        actor_reply(self, ((struct message *)message)->reply_to, NULL);
    else
        refuse(self, message);
}

static const struct actor_handler stand_in_handlers[] = {
    {&open_type, on_open},
    {&reconciler_settle_type, on_settle},
    {&store_read_type, refuse},
    {&store_watch_type, refuse},
    {0},
};

static const struct actor_kind stand_in_kind = {
    .name = "stand-in",
    .state_size = sizeof(struct stand_in),
    .handlers = stand_in_handlers,
};

static void test_requests_wait_for_the_first_settle(void **state UNUSED)
{
    char dir[] = "/tmp/berth-api-XXXXXX";
    assert_non_null(mkdtemp(dir));
    AUTO(mem_free) char *path = mem_format("%s/api.sock", dir);
    struct actor_system *system =
        actor_system_new(&(struct actor_system_options){.threads = 1}, NULL);
    struct actor_ref stand_in =
        actor_system_spawn(system, &stand_in_kind, &(struct actor_options){0});
    api_spawn(system, &(struct api_options){.store = stand_in,
                                            .reconciler = stand_in,
                                            .content_root = dir,
                                            .unix_fd = socket_listen_unix(path, NULL),
                                            .tcp_fd = -1});
    uv_loop_t loop;
    uv_loop_init(&loop);
    struct peer early, probe;
    peer_start(&early, stream_open(&loop, socket_connect_unix(path, NULL)));
    peer_say(&early, GET("/v1/whoami"));
    peer_start(&probe, stream_open(&loop, socket_connect_unix(path, NULL)));
    peer_say(&probe, GET("/readyz") GET("/healthz"));
    run_until(&loop, peer_heard(&probe, "200 OK"));
    assert_contains(buf_text(&probe.got), "503 Service Unavailable");
    assert_int_equal(early.got.length, 0);

    actor_system_send(system, stand_in, message_new(&open_type));
    run_until(&loop, peer_heard(&early, "\"owner\":true"));
    buf_free(&probe.got);
    peer_say(&probe, GET("/readyz") GET("/v1/resources/sandboxclasses"));
    run_until(&loop, peer_heard(&probe, "Overloaded"));
    assert_contains(buf_text(&probe.got), "200 OK");
    assert_contains(buf_text(&probe.got), "503 Service Unavailable\r\nRetry-After: 1\r\n");

    actor_system_free(system);
    peer_close(&early);
    peer_close(&probe);
    loop_finish(&loop);
    assert_int_equal(unlink(path) + rmdir(dir), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_requests_wait_for_the_first_settle)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

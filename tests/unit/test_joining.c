/* Passes, and a role that follows a control plane as it comes, goes and moves. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "actors/reconciler/reconciler.h"
#include "actors/service/control.h"
#include "actors/service/pass.h"
#include "actors/service/uplink.h"
#include "actors/store/sqlite.h"
#include "actors/store/store.h"
#include "tests/support/test.h"

#define SECRET "0123456789abcdef0123456789abcdef"

enum {
    DEADLINE_MS = 60 * 1000
};

static void test_a_pass_is_good_for_its_subject_alone(void **state UNUSED)
{
    AUTO(mem_free) char *subject = pass_claim_subject("team", "claim-0", "1234");
    AUTO(mem_free) char *pass = pass_make(SECRET, subject);
    AUTO(mem_free) char *checked = pass_check(SECRET, pass, NULL);
    assert_string_equal(checked, "proxy/team/claim-0/1234");
    assert_null(pass_check("another" SECRET, pass, NULL));

    AUTO(mem_free) char *widened = mem_format("proxy%s", strrchr(pass, ':'));
    AUTO(mem_free) char *shortened = mem_strndup(pass, strlen(pass) - 1);
    const char *const bad[] = {widened, shortened, subject, SECRET, "api:", ":", ""};
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_null(pass_check(SECRET, bad[i], NULL));
}

struct replica {
    char dir[sizeof "/tmp/berth-join-XXXXXX"];
    char *url;
    struct sqlite_store *store;
    struct actor_system *system;
    struct plane plane;
    struct control *control;
    struct actor_ref uplink;
};

static void quiet(void *context UNUSED, const char *line UNUSED)
{
}

static void replica_open(struct replica *replica, enum role role)
{
    static const struct launcher *const no_launchers[] = {NULL};
    *replica = (struct replica){.dir = "/tmp/berth-join-XXXXXX"};
    assert_non_null(mkdtemp(replica->dir));
    replica->url = mem_format("ipc://%s/link.sock", replica->dir);
    replica->system = actor_system_new(&(struct actor_system_options){1, .log = quiet}, NULL);
    replica->store = sqlite_store_open(":memory:", NULL);
    replica->plane = (struct plane){.store = sqlite_store_spawn(replica->store, replica->system),
                                    .launchers = no_launchers,
                                    .built_ins = json_array()};
    replica->uplink = uplink_spawn(replica->system, &(struct uplink_options){.role = role});
}

static void replica_close(struct replica *replica)
{
    control_stop(replica->control);
    actor_system_free(replica->system);
    sqlite_store_close(replica->store);
    json_decref(replica->plane.built_ins);
    free(replica->url);
    assert_int_equal(rmdir(replica->dir), 0);
}

static void lead(struct replica *replica)
{
    const struct control_options options = {replica->plane, .secret = SECRET};
    replica->control = control_start(replica->system, &options, NULL);
    assert_non_null(replica->control);
    assert_int_equal(
        control_listen(replica->control, &(struct link_options){.url = replica->url}, NULL, NULL),
        0);
    uplink_lead_here(replica->system, replica->uplink);
}

static void follow(struct replica *replica, const struct replica *leader, enum role role,
                   const char *token)
{
    const struct link_options link = {.url = leader->url};
    assert_int_equal(uplink_join(replica->system, replica->uplink, role, &link, token, NULL), 0);
    control_stop(mem_take(&replica->control));
}

/* The reason of the refusal, or "". The caller frees it. A request waits only so long for a link.
 */
static char *ask(const struct replica *replica, struct actor_ref to, void *(*request)(void))
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    for (int64_t waited_ms = 0; waited_ms < DEADLINE_MS; waited_ms += UPLINK_WAIT_MS) {
        berth_error_clear(&err);
        actor_system_call(replica->system, to, request(), DEADLINE_MS, NULL, &err);
        if (!berth_error_is(&err, BERTH_REASON_TIMEOUT))
            break;
    }
    return mem_strdup(err.reason != NULL ? err.reason : "");
}

static void expect(const struct replica *replica, const char *kind, const char *name,
                   void *(*request)(void), const char *reason)
{
    struct actor_ref to = uplink_address(replica->system, replica->uplink, kind, name);
    AUTO(mem_free) char *got = ask(replica, to, request);
    assert_string_equal(got, reason);
}

static void *settle(void)
{
    return message_new(&reconciler_settle_type);
}

static void *read_claims(void)
{
    return store_read(KIND_CLAIM, NULL, NULL, NULL);
}

static void test_replicas_trade_places(void **state UNUSED)
{
    struct replica replicas[2];
    replica_open(&replicas[0], ROLE_API);
    replica_open(&replicas[1], ROLE_API);
    for (size_t term = 0; term < 2; term++) {
        struct replica *leader = &replicas[term], *follower = &replicas[1 - term];
        follow(follower, leader, ROLE_API, SECRET);
        lead(leader);
        assert_int_equal(actor_find(follower->system, RECONCILER_KIND, "main").id, 0);
        for (size_t i = 0; i < COUNT(replicas); i++) {
            expect(&replicas[i], RECONCILER_KIND, "main", settle, "");
            expect(&replicas[i], RECONCILER_KIND, "other", settle, BERTH_REASON_NO_SUCH_ACTOR);
        }
    }
    replica_close(&replicas[0]);
    replica_close(&replicas[1]);
}

static void test_the_pass_and_not_the_dialer_fixes_the_role(void **state UNUSED)
{
    struct replica leader, joiner;
    replica_open(&leader, ROLE_API);
    replica_open(&joiner, ROLE_API);
    lead(&leader);
    AUTO(mem_free) char *reapers = pass_make(SECRET, "reaper");
    follow(&joiner, &leader, ROLE_API, reapers);
    expect(&joiner, STORE_KIND, "main", read_claims, "");
    expect(&joiner, STORE_KIND, "main", store_write, BERTH_REASON_GONE);

    AUTO(mem_free) char *proxys = pass_make(SECRET, "proxy/team/claim-0/1234");
    follow(&joiner, &leader, ROLE_API, proxys);
    expect(&joiner, STORE_KIND, "main", read_claims, BERTH_REASON_GONE);
    replica_close(&joiner);
    replica_close(&leader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_pass_is_good_for_its_subject_alone),
        cmocka_unit_test(test_replicas_trade_places),
        cmocka_unit_test(test_the_pass_and_not_the_dialer_fixes_the_role),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

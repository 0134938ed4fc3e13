/* What a claim is granted counts only if berth wrote it, and if its launcher can honour it. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "actors/agent/request.h"
#include "actors/content/content.h"
#include "actors/content/tree.h"
#include "actors/launcher/egress.h"
#include "actors/reconciler/reconciler.h"
#include "actors/store/sqlite.h"
#include "actors/store/store.h"
#include "proto/reasons.h"
#include "proto/resource/admit.h"
#include "tests/support/test.h"

enum {
    PATIENCE_MS = 60 * 1000
};

struct rig {
    char *folder;
    struct sqlite_store *store;
    struct actor_system *system;
    struct plane plane;
    atomic_bool proven;
    int64_t ca_lifetime_ms;
    char *cas[2]; /* Of the first launches. */
    atomic_int launches;
    const struct actor_kind *content; /* In place of the real one. */
    struct actor_ref reconciler;
};

static void *open_launcher(struct actor *self UNUSED, const struct launcher_env *env)
{
    return env->context;
}

static void launch(void *context, struct launcher_sandbox *sandbox)
{
    struct rig *rig = context;
    if (sandbox->egress != NULL && rig->launches < (int)COUNT(rig->cas))
        rig->cas[rig->launches] = mem_strdup(sandbox->egress->identity.certificate);
    rig->launches++;
    launcher_sandbox_ready(sandbox, &(struct addresses){0}, NULL, NULL);
}

static void destroy(void *rig UNUSED, struct launcher_sandbox *sandbox)
{
    launcher_sandbox_ended(sandbox, NULL);
}

static int vouch(void *rig, const struct claim_record *claim UNUSED, struct berth_error *err)
{
    return ((struct rig *)rig)->proven ? 0 : berth_fail(err, BERTH_REASON_FORBIDDEN, "no policy");
}

static int64_t no_delay(void *rig UNUSED)
{
    return 0;
}

static void rig_start(struct rig *rig)
{
    static const struct launcher proxied = {"proxied", .caps = LAUNCHER_CAP_PROXIES,
                                            .open = open_launcher, .launch = launch,
                                            .destroy = destroy};
    static const struct launcher leaky = {"leaky", .open = open_launcher, .launch = launch,
                                          .destroy = destroy};
    static const struct launcher *const launchers[] = {&proxied, &leaky, NULL};
    rig->folder = mem_strdup("/tmp/berth-grants-XXXXXX");
    assert_non_null(mkdtemp(rig->folder));
    rig->store = sqlite_store_open(":memory:", NULL);
    rig->system = actor_system_new(NULL, NULL);
    rig->plane = (struct plane){
        .store = sqlite_store_spawn(rig->store, rig->system),
        .content = rig->content != NULL ? actor_system_spawn(rig->system, rig->content,
                                                             &(struct actor_options){.args = rig})
                                        : content_spawn(rig->system, rig->folder),
        .launchers = launchers,
        .env.context = rig,
        .ca_lifetime_ms = rig->ca_lifetime_ms,
        .provenance = {.vouch = vouch, .delay_ms = no_delay, .context = rig},
    };
    rig->reconciler = plane_spawn(rig->system, &rig->plane);
    assert_int_equal(actor_system_call(rig->system, rig->reconciler,
                                       message_new(&reconciler_settle_type), PATIENCE_MS, NULL,
                                       NULL),
                     0);
}

static void rig_stop(struct rig *rig)
{
    actor_system_free(rig->system);
    sqlite_store_close(rig->store);
    tree_remove(AT_FDCWD, rig->folder, NULL);
    mem_free(&rig->folder);
}

static struct sandbox_request *request_new(void)
{
    struct sandbox_request *request = message_new(&sandbox_request_type);
    request->session = mem_strdup("s");
    request->handle = mem_strdup("codegen/default");
    request->wait_ms = PATIENCE_MS;
    return request;
}

static int ask_agent(struct rig *rig, struct sandbox_request *request, struct berth_error *err)
{
    return actor_system_call(rig->system, actor_find(rig->system, AGENT_KIND, "default/default"),
                             request, PATIENCE_MS, NULL, err);
}

/* The built-in sandbox has a session's workspace. */
static int acquire(struct rig *rig, const char *launcher, const char *host, struct berth_error *err)
{
    struct sandbox_request *request = request_new();
    request->overrides.launcher = mem_strdup(launcher);
    if (host != NULL)
        strlist_add(&request->overrides.allow, host);
    return ask_agent(rig, request, err);
}

static const struct refusal_case {
    const char *name, *launcher, *host;
    bool proven;
    const char *reason, *why;
} refusals[] = {
    {"a host on a launcher with other ways out", "leaky", "a.test", true,
     BERTH_REASON_CONNECTIONS_NOT_GRANTED, "the launcher leaky"},
    {"a host on an unproven claim", NULL, "a.test", false, BERTH_REASON_CONNECTIONS_NOT_GRANTED,
     "no policy"},
    {"a session's workspace on an unproven claim", NULL, NULL, false,
     BERTH_REASON_MOUNT_NOT_GRANTED, "no policy"},
};

static void test_refusal(void **state)
{
    const struct refusal_case *row = *state;
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct rig rig = {.proven = row->proven};
    rig_start(&rig);
    int outcome = acquire(&rig, row->launcher, row->host, &err);
    rig_stop(&rig);
    assert_int_equal(outcome, -1);
    assert_string_equal(err.reason, row->reason);
    assert_contains(err.message, row->why);
    assert_int_equal(rig.launches, 0);
}

static void test_reuse_needs_the_proof_too(void **state UNUSED)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct rig rig = {.proven = true};
    rig_start(&rig);
    int first = acquire(&rig, NULL, NULL, NULL);
    rig.proven = false;
    int second = acquire(&rig, NULL, NULL, &err);
    rig_stop(&rig);
    assert_int_equal(first, 0);
    assert_int_equal(second, -1);
    assert_string_equal(err.reason, BERTH_REASON_MOUNT_NOT_GRANTED);
}

static void test_a_sandbox_starts_again_with_a_new_ca_as_its_own_expires(void **state UNUSED)
{
    struct rig rig = {.proven = true, .ca_lifetime_ms = 50};
    rig_start(&rig);
    acquire(&rig, NULL, "a.test", NULL); /* No proxy confirms it, so the expiry ends this call. */
    for (int waited_ms = 0; rig.launches < 2 && waited_ms < PATIENCE_MS; waited_ms++)
        usleep(1000);
    rig_stop(&rig);
    AUTO(mem_free) char *first = rig.cas[0];
    AUTO(mem_free) char *second = rig.cas[1];
    assert_non_null(second);
    assert_string_not_equal(first, second);
}

/* A content actor that resolves a mount only once its role has come to need an owner. */
struct slow_content {
    const struct rig *rig;
    struct reply_to asker;
};

static void *write_role(const char *min_role)
{
    json_t *registry = object_skeleton(KIND_REGISTRY, "default", "default");
    json_object_set_new(registry, "spec",
                        json_pack("{s:[{s:s, s:{s:s}, s:[{s:s, s:s, s:s}]}]}", "sandboxes", "name",
                                  "codegen", "class", "name", "codegen", "mountRoles", "name",
                                  "project", "path", "site", "minRole", min_role));
    resource_admit(registry, NULL, NULL);
    return store_write_add(store_write(), STORE_APPLY, registry);
}

static void on_settled(struct actor *self, void *context UNUSED, void *reply UNUSED,
                       const struct berth_error *err UNUSED)
{
    struct content_resolved *resolved = message_new(&content_resolved_type);
    resolved->path = mem_strdup("site");
    actor_reply(self, ((struct slow_content *)actor_state(self))->asker, resolved);
}

static void on_narrowed(struct actor *self, void *context UNUSED, void *reply UNUSED,
                        const struct berth_error *err UNUSED)
{
    const struct slow_content *content = actor_state(self);
    actor_ask(self, content->rig->reconciler, message_new(&reconciler_settle_type), PATIENCE_MS,
              on_settled, NULL);
}

static void on_resolve(struct actor *self, void *message)
{
    struct slow_content *content = actor_state(self);
    content->asker = ((struct message *)message)->reply_to;
    actor_ask(self, content->rig->plane.store, write_role("owner"), PATIENCE_MS, on_narrowed, NULL);
}

static void start_slow_content(struct actor *self, const void *rig)
{
    ((struct slow_content *)actor_state(self))->rig = rig;
}

static void
test_a_role_that_is_narrowed_while_its_path_is_resolved_makes_no_claim(void **state UNUSED)
{
    static const struct actor_handler handlers[] = {{&content_resolve_type, on_resolve}, {0}};
    static const struct actor_kind slow = {"content", .state_size = sizeof(struct slow_content),
                                           .handlers = handlers, .start = start_slow_content};
    struct rig rig = {.proven = true, .content = &slow};
    rig_start(&rig);
    actor_system_call(rig.system, rig.plane.store, write_role("editor"), PATIENCE_MS, NULL, NULL);
    actor_system_call(rig.system, rig.reconciler, message_new(&reconciler_settle_type), PATIENCE_MS,
                      NULL, NULL);

    struct sandbox_request *request = request_new();
    request->mount.role = mem_strdup("project");
    person_copy(&request->person, &(struct person){"ann", "default", .role = WORKSPACE_EDITOR});
    AUTO(berth_error_clear) struct berth_error err = {0};
    int outcome = ask_agent(&rig, request, &err);
    struct message *claims = NULL;
    actor_system_call(rig.system, rig.plane.store, store_read(KIND_CLAIM, NULL, NULL, NULL),
                      PATIENCE_MS, &claims, NULL);
    rig_stop(&rig);
    assert_int_equal(outcome, -1);
    assert_string_equal(err.reason, BERTH_REASON_MOUNT_NOT_GRANTED);
    assert_contains(err.message, "at least the role owner");
    assert_int_equal(((struct store_objects *)claims)->count, 0);
    message_free(claims);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_role_that_is_narrowed_while_its_path_is_resolved_makes_no_claim),
        cmocka_unit_test(test_reuse_needs_the_proof_too),
        cmocka_unit_test(test_a_sandbox_starts_again_with_a_new_ca_as_its_own_expires),
    };
    return run_table(refusals, test_refusal) + cmocka_run_group_tests(tests, NULL, NULL);
}

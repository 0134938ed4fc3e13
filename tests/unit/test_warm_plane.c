/* Warm pools in the control plane, on a virtual clock. */
#include <string.h>

#include "actors/agent/request.h"
#include "actors/content/content.h"
#include "actors/reconciler/reconciler.h"
#include "actors/store/sqlite.h"
#include "actors/store/store.h"
#include "proto/resource/manifest.h"
#include "proto/resource/warm.h"
#include "runtime/actor/sim.h"
#include "runtime/base/text.h"
#include "tests/support/test.h"

#define RESOURCE(kind, name, spec)                                                                 \
    "---\n{apiVersion: berth.dev/v1alpha1, kind: " kind ", metadata: {name: " name                 \
    "}, spec: " spec "}\n"
#define WARM_CLASS(name) RESOURCE("SandboxClass", name, "{trusted: true, warm: 1}")

enum {
    SECOND_MS = 1000,
    MINUTE_MS = 60 * SECOND_MS,
};

struct rig {
    struct sqlite_store *store;
    struct actor_system *system;
    struct plane plane;
    bool clings;                       /* The next sandbox that is destroyed does not end... */
    struct launcher_sandbox *clinging; /* ...until the test lets it. */
    struct actor_timer release;
    struct actor *driver;
};

/* A launcher whose sandboxes are ready at once, and a content actor with no disk. */

static void *open_launcher(struct actor *self, const struct launcher_env *env)
{
    ((struct rig *)env->context)->driver = self;
    return env->context;
}

static void launch(void *rig UNUSED, struct launcher_sandbox *sandbox)
{
    launcher_sandbox_ready(sandbox, &(struct addresses){0}, NULL, NULL);
}

static void destroy(void *context, struct launcher_sandbox *sandbox)
{
    struct rig *rig = context;
    if (rig->clings && rig->clinging == NULL)
        rig->clinging = sandbox;
    else
        launcher_sandbox_ended(sandbox, NULL);
}

static void let_go(struct actor *self UNUSED, struct actor_timer *timer)
{
    launcher_sandbox_ended(CONTAINER_OF(timer, struct rig, release)->clinging, NULL);
}

static void on_prepare(struct actor *self, void *message)
{
    const struct content_prepare *request = message;
    struct content_prepared *prepared = message_new(&content_prepared_type);
    prepared->path = mem_format("/%s", request->directory);
    actor_reply(self, request->head.reply_to, prepared);
}

static void on_resolve(struct actor *self, void *message)
{
    const struct content_resolve *request = message;
    struct content_resolved *resolved = message_new(&content_resolved_type);
    resolved->path = mem_strdup(request->path);
    actor_reply(self, request->head.reply_to, resolved);
}

static void on_discard(struct actor *self UNUSED, void *message UNUSED)
{
}

/* The rig. */

static int rig_start(void **state)
{
    static const struct actor_handler handlers[] = {{&content_prepare_type, on_prepare},
                                                    {&content_resolve_type, on_resolve},
                                                    {&content_discard_type, on_discard},
                                                    {0}};
    static const struct actor_kind content = {"content", .state_size = 1, .handlers = handlers};
    static const struct launcher launcher = {
        "model", .caps = LAUNCHER_CAP_KEEPS_WARM | LAUNCHER_CAP_PROXIES, .open = open_launcher,
        .launch = launch, .destroy = destroy};
    static const struct launcher *const launchers[] = {&launcher, NULL};
    struct rig *rig = *state = mem_zalloc(sizeof *rig);
    rig->store = sqlite_store_open(":memory:", NULL);
    rig->system = actor_sim_new(&(struct actor_system_options){0}, 1, INT64_C(1800000000000));
    rig->plane = (struct plane){
        .store = sqlite_store_spawn(rig->store, rig->system),
        .content = actor_system_spawn(rig->system, &content, &(struct actor_options){0}),
        .launchers = launchers,
        .env.context = rig,
    };
    plane_spawn(rig->system, &rig->plane);
    actor_sim_run(rig->system, SECOND_MS);
    return 0;
}

static int rig_stop(void **state)
{
    AUTO(mem_free) struct rig *rig = *state;
    actor_system_free(rig->system);
    sqlite_store_close(rig->store);
    return 0;
}

/* Takes `write`, and gives the plane a second to follow it. */
static void change(const struct rig *rig, void *write)
{
    assert_int_equal(actor_system_call(rig->system, rig->plane.store, write, MINUTE_MS, NULL, NULL),
                     0);
    actor_sim_run(rig->system, SECOND_MS);
}

static void apply(const struct rig *rig, const char *text)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(json_drop) json_t *resources = json_array();
    if (manifest_read("text", text, strlen(text), NULL, resources, &err) < 0)
        fail_msg("%s", err.message);
    void *write = store_write();
    for (size_t i = 0; i < json_array_size(resources); i++)
        store_write_add(write, STORE_APPLY, json_deep_copy(json_array_get(resources, i)));
    change(rig, write);
}

/* The only one of that name, or of its kind if `name` is NULL. */
static const struct object *read_one(const struct rig *rig, enum kind kind, const char *name)
{
    struct message *reply = NULL;
    assert_int_equal(actor_system_call(rig->system, rig->plane.store,
                                       store_read(kind, "default", name, NULL), MINUTE_MS, &reply,
                                       NULL),
                     0);
    const struct store_objects *found = (struct store_objects *)reply;
    assert_int_equal(found->count, 1);
    const struct object *object = object_hold(found->items[0]);
    message_free(reply);
    return object;
}

static void assert_pool_says(const struct rig *rig, const char *name, const char *words)
{
    AUTO(object_drop) const struct object *class = read_one(rig, KIND_CLASS, name);
    AUTO(buf_free) struct buf status = {0};
    json_write(&status, class->status);
    assert_contains(buf_text(&status), words);
}

/* Tests. */

static void test_a_sandbox_that_does_not_end_holds_up_its_own_pool_alone(void **state)
{
    struct rig *rig = *state;
    apply(rig, WARM_CLASS("first"));
    rig->clings = true;
    AUTO(object_drop) const struct object *first = read_one(rig, KIND_CLASS, "first");
    change(rig, store_deletion(first));
    assert_non_null(rig->clinging);

    apply(rig, WARM_CLASS("first") WARM_CLASS("second"));
    assert_pool_says(rig, "second", "1 of 1 ready");
    assert_pool_says(rig, "first", "0 of 1 ready; NotReady: the sandboxes of an earlier pool");

    actor_timer_start(rig->driver, &rig->release, 0, let_go);
    actor_sim_run(rig->system, SECOND_MS);
    assert_pool_says(rig, "first", "1 of 1 ready");
}

static void test_a_status_that_another_overwrites_is_mended_ever_more_seldom(void **state)
{
    const struct rig *rig = *state;
    const int minutes = 10;
    apply(rig, WARM_CLASS("codegen"));
    int rounds = 0;
    for (int64_t end_ms = actor_sim_now(rig->system) + (int64_t)minutes * MINUTE_MS;
         actor_sim_now(rig->system) < end_ms; actor_sim_run(rig->system, SECOND_MS)) {
        AUTO(object_drop) const struct object *class = read_one(rig, KIND_CLASS, "codegen");
        if (json_object_get(class->status, "warm") == NULL)
            continue;
        json_t *theirs = json_deep_copy(class->json);
        json_object_del(json_object_get(theirs, "status"), "warm");
        change(rig, store_write_add(store_write(), STORE_SET_STATUS, theirs));
        rounds++;
    }
    assert_in_range(rounds, minutes, minutes + 10);
}

static const struct adoption_case {
    const char *name, *runtime, *mount;
    bool adopts;
} adoption_cases[] = {
    {"a plain claim adopts", "default", NULL, true},
    {"one with a mount does not", "default", "project", false},
    {"nor one that its runtime gives a Connection", "connected", NULL, false},
};

static void test_adoption(void **state)
{
    const struct adoption_case *row = *state;
    void *fixture;
    rig_start(&fixture);
    const struct rig *rig = fixture;
    apply(rig, WARM_CLASS("codegen") RESOURCE("Connection", "site", "{hosts: [a.test]}"));
    apply(
        rig,
        RESOURCE("ToolRegistry", "default",
                 "{sandboxes: [{name: codegen, class: {name: codegen}, connections: [{role: web}], "
                 "mountRoles: [{name: project, path: site, minRole: editor}]}]}"));
    apply(rig, RESOURCE("AgentRuntime", "connected",
                        "{sandbox: {connections: [{sandbox: codegen, role: web, connectionRef: "
                        "{name: site}}]}}"));
    assert_pool_says(rig, "codegen", "1 of 1 ready");

    struct sandbox_request *request = message_new(&sandbox_request_type);
    request->session = mem_strdup("s");
    request->handle = mem_strdup("codegen/default");
    request->mount.role = mem_strdup(row->mount);
    request->wait_ms = SECOND_MS;
    person_copy(&request->person, &(struct person){"ann", "default", .role = WORKSPACE_EDITOR});
    AUTO(mem_free) char *agent = object_path("default", row->runtime);
    actor_system_call(rig->system, actor_find(rig->system, AGENT_KIND, agent), request, MINUTE_MS,
                      NULL, NULL);
    actor_sim_run(rig->system, SECOND_MS);

    AUTO(object_drop) const struct object *claim = read_one(rig, KIND_CLAIM, NULL);
    assert_non_null(json_get_text(claim->status, "directory"));
    assert_int_equal(warm_is_name(json_get_text(claim->status, "sandbox")), row->adopts);
    rig_stop(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(
            test_a_sandbox_that_does_not_end_holds_up_its_own_pool_alone, rig_start, rig_stop),
        cmocka_unit_test_setup_teardown(
            test_a_status_that_another_overwrites_is_mended_ever_more_seldom, rig_start, rig_stop),
    };
    return run_table(adoption_cases, test_adoption) + cmocka_run_group_tests(tests, NULL, NULL);
}

/* A service inside a program, through the public interface alone. The test is its launcher. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "actors/content/tree.h"
#include "runtime/http/client.h"
#include "tests/support/journal.h"

enum {
    PATIENCE_MS = JOURNAL_PATIENCE_MS
};

static const char resources[] =
    "{apiVersion: berth.dev/v1alpha1, kind: SandboxClass, metadata: {name: box}, spec: {\n"
    "  launcher: own, command: [serve], args: [--fast], env: [{name: A, value: b}],\n"
    "  ports: [{name: web, port: 80}], resources: {limits: {cpu: 500m, memory: 64Mi}}}}\n"
    "---\n"
    "{apiVersion: berth.dev/v1alpha1, kind: ToolRegistry, metadata: {name: default},\n"
    " spec: {sandboxes: [{name: box, class: {name: box}}]}}\n"
    "---\n"
    "{apiVersion: berth.dev/v1alpha1, kind: AgentRuntime, metadata: {name: default},\n"
    " spec: {sandbox: {maxConcurrent: 1}}}\n";
static const char *const addresses[] = {"127.0.0.1:9", NULL};

struct host {
    struct journal journal;
    char *scratch, *state_dir;
    struct berth_launcher launcher;
    struct berth_service *service;
    struct berth_error *err;

    atomic_bool by_hand; /* Otherwise each sandbox is ready, and destroyed, at once. */
    _Atomic(struct berth_sandbox *) latest;
    atomic_int prepared; /* Calls of `recover` and `open`. */
};

static void *launch(void *context, struct berth_sandbox *sandbox)
{
    struct host *host = context;
    host->latest = sandbox;
    if (host->prepared != 2)
        journal_add(&host->journal, "a launch came too soon");
    if (!host->by_hand)
        berth_sandbox_ready(sandbox, addresses, NULL);
    journal_add(&host->journal, "launch %s", berth_claim_session(berth_sandbox_claim(sandbox)));
    return mem_strdup(berth_claim_session(berth_sandbox_claim(sandbox)));
}

static void destroy(void *context, struct berth_sandbox *sandbox, void *launched)
{
    struct host *host = context;
    AUTO(mem_free) char *session = launched;
    if (!host->by_hand)
        berth_sandbox_destroyed(sandbox);
    journal_add(&host->journal, "destroy %s", session);
}

static void recover(void *context)
{
    ((struct host *)context)->prepared++;
}

static void open_launcher(void *context, struct berth_service *service UNUSED)
{
    ((struct host *)context)->prepared++;
}

static int32_t number_in_session(void *context UNUSED, const struct berth_claim *claim)
{
    return (int32_t)strtol(berth_claim_session(claim), NULL, 10);
}

static void ignore_line(void *context UNUSED, const char *line UNUSED)
{
}

static struct berth_service *open_with(struct host *host, struct berth_service_options options)
{
    const struct berth_launcher *const launchers[] = {&host->launcher, NULL};
    options.struct_size = sizeof options;
    options.state_dir = options.state_dir != NULL ? options.state_dir : host->state_dir;
    options.threads = 2;
    options.launchers = launchers;
    options.log = ignore_line;
    return berth_service_open(&options, &host->err);
}

static void open_service(struct host *host, bool ranks)
{
    host->prepared = 0;
    host->service = open_with(
        host, (struct berth_service_options){.priority = ranks ? number_in_session : NULL});
    assert_string_equal(host->err != NULL ? berth_error_message(host->err) : "", "");
    assert_int_equal(berth_service_apply(host->service, resources, NULL, NULL, NULL), 0);
}

static void close_service(struct host *host)
{
    assert_int_equal(berth_service_close(host->service, NULL), 0);
    host->service = NULL;
}

static int set_up(void **state)
{
    struct host *host = *state = mem_zalloc(sizeof *host);
    journal_open(&host->journal);
    host->scratch = mem_strdup("/tmp/berth-library-XXXXXX");
    assert_non_null(mkdtemp(host->scratch));
    host->state_dir = mem_format("%s/new/state", host->scratch);
    host->launcher = (struct berth_launcher){
        sizeof host->launcher, "own", BERTH_RESUMES, host, launch, destroy, recover, open_launcher};
    return 0;
}

static int tear_down(void **state)
{
    struct host *host = *state;
    close_service(host);
    assert_null(host->err);
    assert_int_equal(tree_remove(AT_FDCWD, host->scratch, NULL), 0);
    journal_close(&host->journal);
    free(host->scratch);
    free(host->state_dir);
    free(host);
    return 0;
}

#define REQUEST(who)                                                                               \
    (&(struct berth_request){sizeof(struct berth_request), who, .handle = "box/default"})

static void on_done(void *context, const struct berth_claim *claim, const struct berth_error *err)
{
    struct journal *journal = &((struct host *)context)->journal;
    if (err != NULL)
        journal_add(journal, "%s: %s", berth_error_reason(err), berth_error_message(err));
    else if (claim == NULL)
        journal_add(journal, "applied");
    else if (berth_claim_phase(claim) == NULL)
        journal_add(journal, "synced %s",
                    berth_claim_synced_to(claim) != NULL ? "work" : "nothing");
    else if (berth_claim_address(claim, "web") != NULL)
        journal_add(journal, "%s %s at %s", berth_claim_session(claim), berth_claim_phase(claim),
                    berth_claim_address(claim, "web"));
    else
        journal_add(journal, "%s %s %zu", berth_claim_session(claim), berth_claim_phase(claim),
                    berth_claim_position(claim));
}

static void acquire(struct host *host, const char *session, uint32_t wait_ms)
{
    assert_int_equal(
        berth_service_acquire(host->service, REQUEST(session), wait_ms, on_done, host, NULL), 0);
}

static void take_step(struct host *host, const char *step, const char *session)
{
    AUTO(mem_free) char *line = mem_format("%s %s", step, session);
    journal_take(&host->journal, line);
}

static void bind_claim(struct host *host, const char *session)
{
    assert_int_equal(
        berth_service_acquire(host->service, REQUEST(session), PATIENCE_MS, NULL, NULL, NULL), 0);
    take_step(host, "launch", session);
}

static void release(struct host *host, const char *session)
{
    assert_int_equal(berth_service_release(host->service, REQUEST(session), NULL, NULL, NULL), 0);
    take_step(host, "destroy", session);
}

/* Calls. */

static void check_description(const struct berth_sandbox *sandbox)
{
    const struct berth_claim *claim = berth_sandbox_claim(sandbox);
    assert_contains(berth_claim_name(claim), "box-");
    assert_string_equal(berth_claim_namespace(claim), "default");
    assert_string_equal(berth_claim_runtime(claim), "default");
    assert_string_equal(berth_claim_handle(claim), "box/default");
    assert_string_equal(berth_sandbox_command(sandbox)[0], "serve");
    assert_string_equal(berth_sandbox_command(sandbox)[1], "--fast");
    assert_null(berth_sandbox_command(sandbox)[2]);
    assert_string_equal(berth_sandbox_environment(sandbox)[0], "A=b");
    uint16_t number = 0;
    assert_string_equal(berth_sandbox_port(sandbox, 0, &number), "web");
    assert_int_equal(number, 80);
    assert_null(berth_sandbox_port(sandbox, 1, NULL));
    assert_int_equal(berth_sandbox_limit(sandbox, BERTH_LIMIT_CPU_MILLIS), 500);
    assert_int_equal(berth_sandbox_limit(sandbox, BERTH_LIMIT_MEMORY_BYTES), 64 << 20);
    assert_int_equal(berth_sandbox_limit(sandbox, BERTH_LIMIT_PROCESSES + 1), -1);
    assert_contains(berth_sandbox_class(sandbox), "\"launcher\":\"own\"");
}

static void test_a_claim_is_acquired_renewed_promoted_and_released(void **state)
{
    struct host *host = *state;
    open_service(host, false);
    berth_service_apply(host->service, resources, on_done, host, NULL);
    journal_take(&host->journal, "applied");
    acquire(host, "s", PATIENCE_MS);
    journal_take(&host->journal, "launch s");
    journal_take(&host->journal, "s Bound at 127.0.0.1:9");
    check_description(host->latest);

    berth_service_renew(host->service, REQUEST("s"), on_done, host, NULL);
    journal_take(&host->journal, "s Bound at 127.0.0.1:9");
    berth_service_promote(host->service, REQUEST("s"), on_done, host, NULL);
    journal_take(&host->journal, "synced nothing");
    AUTO(mem_free) char *file = mem_format("%s/file", berth_sandbox_workspace(host->latest));
    assert_int_equal(close(creat(file, 0644)), 0);
    berth_service_release(host->service, REQUEST("s"), on_done, host, NULL);
    journal_take(&host->journal, "destroy s");
    journal_take(&host->journal, "synced work");
    assert_int_equal(berth_service_renew(host->service, REQUEST("s"), NULL, NULL, &host->err), -1);
    assert_refused(&host->err, "UnknownClaim", "box/default");
}

static void test_priorities_order_the_queue_and_outlast_the_service(void **state)
{
    static const struct {
        const char *session, *answer;
    } arrivals[] = {{"-1", "-1 Queued 1"}, {"0a", "0a Queued 1"}, {"5a", "5a Queued 1"},
                    {"0b", "0b Queued 3"}, {"5b", "5b Queued 2"}, {"9", "9 Queued 1"}};
    struct host *host = *state;
    open_service(host, true);
    bind_claim(host, "first");
    for (size_t i = 0; i < COUNT(arrivals); i++) {
        acquire(host, arrivals[i].session, 0);
        journal_take(&host->journal, arrivals[i].answer);
    }
    berth_service_acquire(host->service, REQUEST("-1"), 1, NULL, NULL, &host->err);
    assert_refused(&host->err, "Timeout", "is still Queued");
    assert_int_equal(berth_service_acquire(host->service, REQUEST("-1"), 0, NULL, NULL, NULL), 0);
    release(host, "first");
    bind_claim(host, "9");
    close_service(host);
    journal_take(&host->journal, "destroy 9");

    open_service(host, false); /* Now a newcomer counts as 0, whatever its name. */
    acquire(host, "7", 0);
    journal_take(&host->journal, "7 Queued 5");
    const char *const order[] = {"9", "5a", "5b", "0a", "0b", "7", "-1"};
    for (size_t i = 0; i < COUNT(order); i++) {
        bind_claim(host, order[i]);
        release(host, order[i]);
    }
}

static void call_from_completion(void *context, const struct berth_claim *claim UNUSED,
                                 const struct berth_error *cause)
{
    struct host *host = context;
    struct berth_error *err = NULL;
    if (cause != NULL)
        berth_service_acquire(host->service, REQUEST("s"), 0, call_from_completion, host, &err);
    else if (berth_service_close(host->service, NULL) < 0)
        berth_service_renew(host->service, REQUEST("s"), NULL, NULL, &err);
    on_done(host, NULL, err);
    berth_error_free(err);
}

static void test_a_bad_call_is_refused(void **state)
{
    struct host *host = *state;
    open_service(host, false);
    struct berth_request request = {.session = "s", .handle = "box"};
    assert_int_equal(berth_service_renew(host->service, &request, on_done, host, &host->err), -1);
    assert_refused(&host->err, "BadRequest", "struct_size");
    request.struct_size = sizeof request;
    berth_service_renew(host->service, &request, on_done, host, &host->err);
    assert_refused(&host->err, "BadRequest", "handle");
    berth_service_release(host->service, REQUEST(NULL), on_done, host, &host->err);
    assert_refused(&host->err, "BadRequest", "session");
    request.handle = "nothing/default";
    berth_service_acquire(host->service, &request, 0, NULL, NULL, &host->err);
    assert_refused(&host->err, "UnknownSandbox", "nothing");
    request.namespace_name = "elsewhere";
    berth_service_acquire(host->service, &request, 0, NULL, NULL, &host->err);
    assert_refused(&host->err, "UnknownRuntime", "elsewhere");

    berth_service_apply(host->service, NULL, on_done, host, &host->err);
    assert_refused(&host->err, "BadRequest", "NULL");
    berth_service_apply(host->service, "# Nothing\n", NULL, NULL, &host->err);
    assert_refused(&host->err, "BadRequest", "no resources");
    berth_service_apply(host->service, "apiVersion: berth.dev/v1alpha1\nkind: Nonsense\n", NULL,
                        NULL, &host->err);
    assert_refused(&host->err, "BadRequest", "resources:2");

    berth_system_close(berth_service_system(host->service), &host->err);
    assert_refused(&host->err, "BadRequest", "berth_service_close");
    berth_service_apply(host->service, resources, call_from_completion, host, NULL);
    journal_take(&host->journal, "BadRequest: a call without `done` blocks*");
}

static void test_the_programs_actors_have_names_of_their_own(void **state)
{
    struct host *host = *state;
    open_service(host, false);
    struct berth_system *system = berth_service_system(host->service);
    const struct berth_kind kind = {sizeof kind, .name = "store"};
    const struct berth_spawn_options options = {sizeof options, .name = "main"};
    assert_int_equal(berth_system_find(system, "store", "main"), 0);
    berth_address own = berth_system_spawn(system, &kind, &options, NULL);
    assert_int_not_equal(own, 0);
    assert_int_equal(berth_system_find(system, "store", "main"), own);
    assert_int_equal(berth_service_apply(host->service, resources, NULL, NULL, NULL), 0);
}

/* Opening and closing. */

static void test_a_bad_opening_is_refused(void **state)
{
    struct host *host = *state;
    const struct berth_launcher good = host->launcher;
    assert_null(berth_service_open(NULL, &host->err));
    assert_refused(&host->err, "BadRequest", "berth_service_options");
    open_with(host, (struct berth_service_options){.state_dir = ""});
    assert_refused(&host->err, "BadRequest", "state_dir");
    open_with(host, (struct berth_service_options){.state_dir = "/dev/null"});
    assert_refused(&host->err, "Internal", "set state_dir");
    open_with(host, (struct berth_service_options){.program_dir = host->scratch});
    assert_refused(&host->err, "NotFound", host->scratch);

    const char *const names[] = {NULL, "Own", "bwrap", "modal"};
    for (size_t i = 0; i < COUNT(names); i++) {
        host->launcher.name = names[i];
        open_with(host, (struct berth_service_options){0});
        assert_refused(&host->err, "BadRequest", "name");
    }
    host->launcher = good;
    host->launcher.destroy = NULL;
    open_with(host, (struct berth_service_options){0});
    assert_refused(&host->err, "BadRequest", "destroy");
    host->launcher = good;
    host->launcher.capabilities = 1ULL << 40;
    open_with(host, (struct berth_service_options){0});
    assert_refused(&host->err, "Unsupported", "capability");
    assert_int_not_equal(access(host->state_dir, F_OK), 0);

    host->launcher = good;
    open_service(host, false);
    open_with(host, (struct berth_service_options){0});
    assert_refused(&host->err, "Conflict", "already running");

    AUTO(mem_free) char *elsewhere = mem_format("%s/elsewhere", host->scratch);
    const struct berth_service_options plain = {sizeof plain, elsewhere, .threads = 1};
    struct berth_service *second = berth_service_open(&plain, NULL);
    berth_service_acquire(second, REQUEST("s"), 0, NULL, NULL, &host->err);
    assert_refused(&host->err, "UnknownSandbox", "box");
    assert_int_equal(berth_service_close(second, NULL), 0);
    bind_claim(host, "s");
    release(host, "s");
}

static void *close_elsewhere(void *context)
{
    struct host *host = context;
    berth_service_close(host->service, NULL);
    journal_add(&host->journal, "closed");
    return NULL;
}

static void test_closing_completes_calls_and_waits_for_sandboxes(void **state)
{
    struct host *host = *state;
    open_service(host, false);
    host->by_hand = true;
    acquire(host, "s", PATIENCE_MS);
    journal_take(&host->journal, "launch s");
    berth_service_acquire(host->service, REQUEST("t"), PATIENCE_MS, call_from_completion, host,
                          NULL);

    pthread_t closer;
    assert_int_equal(pthread_create(&closer, NULL, close_elsewhere, host), 0);
    journal_take(&host->journal, "Gone: the service is closing");
    journal_take(&host->journal, "Gone: the service is closing");
    journal_take(&host->journal, "destroy s");
    berth_sandbox_ready(host->latest, addresses, NULL);
    berth_sandbox_failed(host->latest, "it is ignored now");
    berth_sandbox_destroyed(host->latest);
    journal_take(&host->journal, "closed");
    pthread_join(closer, NULL);
    host->service = NULL;
}

/* Launchers. */

static void test_a_sandbox_that_cannot_start_fails_its_claim(void **state)
{
    static const char *const wrong[][3] = {
        {NULL}, {"nonsense"}, {":80"}, {"http://host/path"}, {"unix:/a", "unix:/b"}};
    struct host *host = *state;
    open_service(host, false);
    host->by_hand = true;
    for (size_t i = 0; i < COUNT(wrong); i++) {
        acquire(host, "s", PATIENCE_MS);
        journal_take(&host->journal, "launch s");
        berth_sandbox_log(host->latest, "text", 4, &host->err);
        assert_refused(&host->err, "Unsupported", "BERTH_KEEPS_LOGS");
        assert_int_equal(berth_sandbox_ready(host->latest, wrong[i], &host->err), -1);
        assert_refused(&host->err, "BadRequest", "address");
        journal_take(&host->journal, "destroy s");
        berth_sandbox_destroyed(host->latest);
        journal_take(&host->journal, "ClaimFailed: *LaunchFailed: the launcher gave *");
        assert_int_equal(berth_service_release(host->service, REQUEST("s"), NULL, NULL, NULL), 0);
    }
}

static void test_a_launcher_that_resumes_starts_a_dead_sandbox_again(void **state)
{
    struct host *host = *state;
    open_service(host, false);
    bind_claim(host, "s");
    AUTO(mem_free) char *workspace = mem_strdup(berth_sandbox_workspace(host->latest));
    berth_sandbox_failed(host->latest, "it died");
    journal_take(&host->journal, "destroy s");
    journal_take(&host->journal, "launch s");
    assert_string_equal(berth_sandbox_workspace(host->latest), workspace);
    release(host, "s");
}

static void await_failure(struct host *host, const char *session, const char *why)
{
    for (int waited_ms = 0;
         berth_service_renew(host->service, REQUEST(session), NULL, NULL, &host->err) == 0;
         waited_ms++) {
        assert_true(waited_ms < PATIENCE_MS);
        usleep(1000);
    }
    assert_contains(berth_error_message(host->err), "the launcher own does not resume");
    assert_refused(&host->err, "ClaimFailed", why);
}

static void test_one_that_does_not_resume_fails_the_claim(void **state)
{
    struct host *host = *state;
    host->launcher.capabilities = 0;
    open_service(host, false);
    bind_claim(host, "s");
    berth_sandbox_failed(host->latest, "it died");
    journal_take(&host->journal, "destroy s");
    await_failure(host, "s", "it died");

    bind_claim(host, "t");
    close_service(host);
    journal_take(&host->journal, "destroy t");
    open_service(host, false);
    await_failure(host, "t", "it ended with an earlier service");
    bind_claim(host, "t");
    release(host, "t");
}

/* The answer of the service's own API. The caller frees it. */
static char *fetch(const struct host *host, const char *path, const char *body)
{
    AUTO(mem_free) char *socket = mem_format("%s/api.sock", host->state_dir);
    const struct http_call_options options = {body != NULL ? "POST" : "GET", path, .body = body,
                                              .body_length =
                                                  body != NULL ? (int64_t)strlen(body) : 0};
    AUTO(http_response_free) struct http_response response = {0};
    assert_int_equal(
        http_fetch(&(struct endpoint){.socket_path = socket}, NULL, &options, &response, NULL), 0);
    return buf_take(&response.body);
}

static void test_capabilities_show_in_the_api(void **state)
{
    struct host *host = *state;
    host->launcher.capabilities = BERTH_KEEPS_LOGS | BERTH_LIMITS_RESOURCES;
    open_service(host, false);
    bind_claim(host, "s");
    assert_int_equal(berth_sandbox_log(host->latest, "hello", 5, NULL), 0);
    AUTO(mem_free) char *claims = fetch(host, "/v1/resources/sandboxclaims", NULL);
    assert_contains(claims, "NetworkConfined");
    assert_null(strstr(claims, "LimitsEnforced"));
    AUTO(mem_free)
    char *logs = fetch(host, "/v1/sandboxes/logs",
                       "{\"runtime\":\"default\",\"session\":\"s\",\"handle\":\"box/default\"}");
    assert_contains(logs, "\"hello\"");
    release(host, "s");
}

#define HOSTED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOSTED(test_a_claim_is_acquired_renewed_promoted_and_released),
        HOSTED(test_priorities_order_the_queue_and_outlast_the_service),
        HOSTED(test_a_bad_call_is_refused),
        HOSTED(test_the_programs_actors_have_names_of_their_own),
        HOSTED(test_a_bad_opening_is_refused),
        HOSTED(test_closing_completes_calls_and_waits_for_sandboxes),
        HOSTED(test_a_sandbox_that_cannot_start_fails_its_claim),
        HOSTED(test_a_launcher_that_resumes_starts_a_dead_sandbox_again),
        HOSTED(test_one_that_does_not_resume_fails_the_claim),
        HOSTED(test_capabilities_show_in_the_api),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

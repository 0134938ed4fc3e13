/* The steps of a launch: prepare, provision, mint a token, and start berth-host. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "actors/host/internal.h"
#include "proto/base64.h"
#include "proto/omnia.h"
#include "proto/tunnel/frame.h"
#include "runtime/base/fd.h"
#include "runtime/base/random.h"
#include "runtime/base/text.h"

#define PROGRAM "berth-host"

enum {
    STEP_MS = 60 * 60 * 1000, /* The claim's startupTimeout usually comes first. */
    NAME_BYTES = 6,
    TOKEN_BYTES = 32,
    TOKEN_SLACK_S = 3600,
    TOKEN_USUAL_S = 7 * 24 * 3600,
    LONGEST_LEAD_S = 600, /* How far ahead of its cap a sandbox is replaced. */
    START_S = 60,
    PROGRAM_LIMIT = 256 << 20,
    OUTPUT_LIMIT = 1024,
};

static void operate(struct host *host, errand_work *work, errand_finish *finish, const char *doing)
{
    AUTO(mem_free) char *news = mem_format("waiting for %s to %s", host->provider->title, doing);
    launcher_sandbox_unready(host->sandbox, &(struct berth_error){BERTH_REASON_NOT_READY, news});
    errand_operate(host, work, finish, STEP_MS);
}

static void fail(struct host *host, const char *doing, const struct berth_error *cause)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_LAUNCH_FAILED, "%s: cannot %s: %s", host->provider->title, doing,
               cause->message);
    for (char *echo; host->token != NULL && (echo = strstr(err.message, host->token)) != NULL;)
        memset(echo, '*', strlen(host->token));
    life_fail(host, &err);
}

static char *program_path(const struct host *host)
{
    return mem_format("%s/" PROGRAM, host->fleet->env->program_dir);
}

static int with_plan(struct host *host,
                     int (*step)(struct provider_call *, const struct provider_plan *,
                                 struct provider_sandbox *, struct berth_error *),
                     struct berth_error *err)
{
    struct endpoint allowed[2] = {0};
    const struct provider_plan plan = order_plan(&host->order, host->fleet->public_url, allowed);
    host->remote.lifetime_s = plan.lifetime_s;
    int result = step != NULL ? step(host->operation.call, &plan, &host->remote, err) : 0;
    for (size_t i = 0; i < COUNT(allowed); i++)
        endpoint_free(&allowed[i]);
    return result;
}

/* Preparing. */

static int prepare(struct host *host, struct berth_error *err)
{
    const struct provider *provider = host->provider;
    for (const char *const *name = provider->credentials; name != NULL && *name != NULL; name++)
        if (provider_credential(*name, err) == NULL)
            return -1;
    AUTO(mem_free) char *path = program_path(host);
    if (provider->put != NULL && access(path, R_OK) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL,
                                PROGRAM " must be installed beside berth; %s", path);
    return with_plan(host, provider->prepare, err);
}

static void on_prepared(struct host *host, const struct berth_error *err)
{
    host->preparing = false;
    if (err != NULL) {
        fail(host, "prepare", err);
        return;
    }
    mem_set(&host->record.sandbox.provider, host->provider->name);
    mem_set(&host->record.sandbox.name, host->remote.name);
    host->record.generation++;
    host->phase = HOST_NAMED;
    host->recorded = true;
    host->edits++;
}

void launch_prepare(struct host *host)
{
    AUTO(mem_free) char *unique = random_hex(NAME_BYTES);
    AUTO(mem_free) char *name = mem_format("berth-%s", unique);
    upkeep_aim(host, &(struct host_sandbox){(char *)host->order.provider->name, .name = name});
    host->preparing = true;
    operate(host, prepare, on_prepared, "prepare");
}

/* Provisioning. */

static int provision(struct host *host, struct berth_error *err)
{
    return with_plan(host, host->provider->provision, err);
}

static int64_t shorter(int64_t limit_s, int64_t other_s)
{
    return limit_s == 0 || (other_s != 0 && other_s < limit_s) ? other_s : limit_s;
}

static void mint(struct host *host)
{
    struct host_record *record = &host->record;
    int64_t cap_s = host->remote.lifetime_s;
    int64_t token_s = host->provider->token_lifetime_s;
    if (token_s == 0)
        token_s = cap_s != 0 ? cap_s + TOKEN_SLACK_S : TOKEN_USUAL_S;
    int64_t life_ms = 1000 * shorter(shorter(cap_s, token_s), order_lifetime_s(&host->order));
    record->replace_ms = host->began_ms + life_ms - shorter(life_ms / 4, LONGEST_LEAD_S * 1000L);
    record->token_ends_ms = actor_now(host->self) + 1000 * token_s;
    host->token = random_hex(TOKEN_BYTES);
    record->token_digest = host_token_digest(host->token);
}

/* After these, the provider may still be acting on the request. */
static bool is_undecided(const struct berth_error *err)
{
    return berth_error_is(err, BERTH_REASON_CANCELLED) || berth_error_is(err, BERTH_REASON_GONE) ||
           berth_error_is(err, BERTH_REASON_TIMEOUT) ||
           berth_error_is(err, BERTH_REASON_BAD_ANSWER) ||
           berth_error_is(err, BERTH_REASON_PROVIDER_FAILED);
}

/* Follows each operation that may have created the sandbox. */
static void learn_id(struct host *host, const struct berth_error *err)
{
    struct host_sandbox *sandbox = &host->record.sandbox;
    mem_set(&sandbox->id, host->remote.id);
    sandbox->doubtful = err != NULL && sandbox->id == NULL && is_undecided(err);
}

static void on_provisioned(struct host *host, const struct berth_error *err)
{
    AUTO(berth_error_clear) struct berth_error own = {0};
    learn_id(host, err);
    if (err != NULL || line_open_door(host, &own) < 0) {
        fail(host, "provision a sandbox", err != NULL ? err : &own);
        return;
    }
    mint(host);
    host->phase = HOST_PROVISIONED;
    host->edits++;
}

void launch_provision(struct host *host)
{
    host->began_ms = actor_now(host->self);
    operate(host, provision, on_provisioned, "provision a sandbox");
}

/* Starting. */

static int put_program(struct host *host, struct berth_error *err)
{
    AUTO(mem_free) char *path = program_path(host);
    AUTO(buf_free) struct buf program = {0};
    if (fd_read_file(AT_FDCWD, path, PROGRAM_LIMIT, &program) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "%s", path);
    if (host->provider->put(host->operation.call, &host->remote, PROVIDER_HOST_PROGRAM, &program,
                            err) < 0)
        return berth_fail_context(err, "upload");
    return 0;
}

static void describe_identity(const struct host *host, struct strlist *env)
{
    const struct fleet *fleet = host->fleet;
    strlist_addf(env, OMNIGENT_TOKEN_VARIABLE "=%s", host->token);
    strlist_addf(env, OMNIGENT_ID_VARIABLE "=" HOST_NAME_PREFIX "%s", host->lineage);
    strlist_addf(env, OMNIGENT_NAME_VARIABLE "=%s", host->remote.name);
    strlist_addf(env, TUNNEL_URL_VARIABLE "=%s", fleet->public_url);
    if (fleet->public_ca != NULL) {
        AUTO(buf_free) struct buf encoded = {0};
        base64_encode(&encoded, fleet->public_ca, strlen(fleet->public_ca));
        strlist_addf(env, TUNNEL_CA_VARIABLE "=%s", buf_text(&encoded));
    }
}

static int start(struct host *host, struct berth_error *err)
{
    static const char *const argv[] = {
        "sh", "-c",
        "chmod 755 " PROVIDER_HOST_PROGRAM " && exec " PROVIDER_HOST_PROGRAM " --detach", NULL};
    const struct provider *provider = host->provider;
    if (provider->put != NULL && put_program(host, err) < 0)
        return -1;
    AUTO(strlist_free) struct strlist env = {0};
    describe_identity(host, &env);
    const struct provider_command command = {argv, (const char *const *)env.items, START_S};
    struct provider_result result = {0};
    int ran = (provider->start != NULL ? provider->start : provider->exec)(
        host->operation.call, &host->remote, &command, &result, err);
    AUTO(buf_free) struct buf output = result.output;
    if (ran < 0 || result.status == 0)
        return ran;

    AUTO(buf_free) struct buf shown = {0};
    size_t length = output.length - (text_ends_with(buf_text(&output), "\n") ? 1 : 0);
    text_add_printable(&shown, output.data, length < OUTPUT_LIMIT ? length : OUTPUT_LIMIT,
                       TEXT_ONE_LINE);
    return berth_fail(err, BERTH_REASON_LAUNCH_FAILED, "it exited with status %d: %s%s",
                      result.status, buf_text(&shown), length > OUTPUT_LIMIT ? "..." : "");
}

static void on_started(struct host *host, const struct berth_error *err)
{
    learn_id(host, err);
    if (err != NULL) {
        fail(host, "start " PROGRAM, err);
        return;
    }
    mem_free(&host->token);
    host->phase = HOST_BOOTING;
    host->began_ms = actor_now(host->self);
    host->keep_alive_ms = host->began_ms + 1000 * host->provider->keep_alive_s;
}

void launch_start(struct host *host)
{
    operate(host, start, on_started, "start " PROGRAM);
}

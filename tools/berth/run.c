/* berth run: finds and releases the sandbox. channel/attach.c runs the command in it. */
#include <signal.h>
#include <stdint.h>

#include "proto/api/refusals.h"
#include "proto/reasons.h"
#include "runtime/io/process.h"
#include "tools/berth/channel/attach.h"
#include "tools/berth/commands.h"
#include "tools/berth/interrupts.h"
#include "tools/berth/output.h"
#include "tools/berth/secrets.h"
#include "tools/berth/selection.h"
#include "tools/berth/target.h"

/* As `env`, `timeout` and `docker run` have them. */
enum {
    EXIT_OWN_FAILURE = 125,
    EXIT_NOT_RUNNABLE = 126,
    EXIT_NOT_FOUND = 127,
};

static int report_failure(const struct berth_error *err)
{
    output_error(err);
    if (berth_error_is(err, BERTH_REASON_COMMAND_NOT_FOUND))
        return EXIT_NOT_FOUND;
    return berth_error_is(err, BERTH_REASON_COMMAND_NOT_RUNNABLE) ? EXIT_NOT_RUNNABLE
                                                                  : EXIT_OWN_FAILURE;
}

/* The claim knows why its sandbox went, and may be about to go too. Only the owner can read it. */
static void note_cause(const struct client *client, const struct sandbox_key *key, char *claim)
{
    AUTO(mem_free)
    char *path = selector_path(&(struct selector){KIND_CLAIM, key->namespace, claim});
    AUTO(json_drop) json_t *answer = NULL;
    if (client->state_dir == NULL || client_send(client, "GET", path, NULL, &answer, NULL) < 0)
        return;
    const json_t *status = json_object_get(answer, "status");
    const char *reason = json_get_text(status, "reason");
    const char *message = json_get_text(status, "message");
    if (reason != NULL && message != NULL && message[0] != '\0')
        output_note("%s: %s", reason, message);
}

static void note_refusals(const struct client *client, const struct sandbox_key *key)
{
    AUTO(json_drop) json_t *request = sandbox_key_encode(key);
    AUTO(json_drop) json_t *answer = NULL;
    AUTO(strlist_free) struct strlist lines = {0};
    if (client_send(client, "POST", "/v1/sandboxes/refusals", request, &answer, NULL) == 0)
        refusals_describe(answer, &lines);
    for (size_t i = 0; i < lines.count; i++)
        output_note("%s", lines.items[i]);
}

static int run_in(const struct client *client, const struct target *target,
                  const struct claim_grant *grant, const struct strlist *argv)
{
    if (grant->previous_work != NULL)
        output_note("this sandbox starts empty; the session's earlier files are in %s",
                    grant->previous_work);
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(rotation_stop) struct rotation *rotation = rotation_start(client, &target->overrides);
    rotation_follow(rotation, &target->key);
    int status = attach_run(client, &target->key, grant, argv, &err);
    if (grant->proxied)
        note_refusals(client, &target->key);
    if (status < 0)
        status = report_failure(&err);
    if (berth_error_is(&err, BERTH_REASON_SANDBOX_EXITED))
        note_cause(client, &target->key, grant->claim);
    return status;
}

static int release(const struct client *client, const struct sandbox_key *key,
                   struct berth_error *err)
{
    AUTO(sync_report_free) struct sync_report report = {0};
    if (client_release(client, key, &report, err) == 0) {
        if (report.synced_to != NULL)
            output_note("work synced to %s", report.synced_to);
        client_note_skipped(&report);
        return 0;
    }
    if (berth_error_is(err, BERTH_REASON_UNKNOWN_CLAIM))
        return 0;
    return berth_fail_context(err, "cannot release the sandbox (try `berth release --session %s`)",
                              key->session);
}

static int run_in_named_session(const struct client *client, const struct target *target,
                                const struct strlist *argv, struct berth_error *err)
{
    AUTO(claim_grant_free) struct claim_grant grant = {0};
    if (client_acquire(client, &target->key, &target->overrides, &grant, err) < 0)
        return -1;
    int status = run_in(client, target, &grant, argv);
    client_renew(client, &target->key, NULL); /* Its idle time starts now. */
    return status;
}

/* Nobody else knows this session, so it is released whatever happens, an interrupt included. */
static int run_in_own_session(const struct client *client, const struct target *target,
                              const struct strlist *argv, struct berth_error *err)
{
    interrupts_hold();
    signal(SIGPIPE, SIG_IGN);
    AUTO(claim_grant_free) struct claim_grant grant = {0};
    bool bound = client_acquire(client, &target->key, &target->overrides, &grant, err) == 0;
    int interrupt = interrupts_take();
    int status = interrupt != 0 ? INTERRUPT_EXIT_BASE + interrupt : -1;
    if (bound && interrupt == 0)
        status = run_in(client, target, &grant, argv);
    interrupts_allow();

    if (bound)
        return release(client, &target->key, err) < 0 ? -1 : status;
    release(client, &target->key, NULL); /* A claim may be Queued or Failed. */
    return status;
}

static int run(const struct args *args, struct berth_error *err)
{
    AUTO(target_free) struct target target = {0};
    AUTO(client_close) struct client client = {0};
    if (target_parse(args, &target, err) < 0 || client_open(&client, err) < 0 ||
        target_resolve(&target, &client, err) < 0)
        return -1;
    if (target.own_session)
        return run_in_own_session(&client, &target, &args->operands, err);
    return run_in_named_session(&client, &target, &args->operands, err);
}

const struct command run_command = {
    .name = "run",
    .summary = "Run a command in a sandbox",
    .synopsis = "[FLAGS] [--] COMMAND [ARG...]",
    .description =
        "The command gets this process's input, output and signals, and on a terminal\n"
        "a terminal of its own. berth exits with its status: 128+n if signal n killed it,\n"
        "127 if it was not found, 126 if it could not be run, and 125 if berth failed.\n"
        "\n"
        "Without --session the sandbox is released at the end, and what the command left\n"
        "in /workspace is synced back. With it, files and background processes stay.\n"
        "\n"
        "A --secret never enters the sandbox. Its SOURCE is env:NAME, file:PATH or\n"
        "command:CMD, then ,basic[=USER] for Basic in place of Bearer, and ,as=NAME for\n"
        "a variable with a placeholder in it.\n",
    .examples = "berth run --from . make test\n"
                "berth run --dir . bash\n"
                "berth run --secret git.example=env:TOKEN,basic git clone https://git.example/app\n"
                "berth run --session web sh -c 'python3 -m http.server 8000 &'\n",
    .flags = (const struct flag *const[]){TARGET_SESSION_FLAGS, &sandbox_flag,
                                          TARGET_OVERRIDE_FLAGS, NULL},
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .wraps_command = true,
    .failure_status = EXIT_OWN_FAILURE,
    .run = run,
};

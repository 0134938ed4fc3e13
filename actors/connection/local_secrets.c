/* Embedded mode's sources of secrets, each read in the work pool. */
#include <stdlib.h>

#include "actors/connection/secrets.h"
#include "actors/connection/source.h"
#include "proto/reasons.h"

_Static_assert((int)SOURCE_PATIENCE_MS < (int)SECRET_READ_MS, "a request is answered in time");

struct job {
    struct message head;
    struct secret_request *request;
    struct secret_answer *answer;
    struct berth_error err;
};

static void job_clear(struct message *message)
{
    struct job *job = (struct job *)message;
    message_free(job->request);
    message_free(job->answer);
    berth_error_clear(&job->err);
}

static const struct message_type job_type = {"secret.read", sizeof(struct job), .clear = job_clear};

/* A command's stderr is dropped, since a log must not hold what it may say. */
static void work(void *message)
{
    struct job *job = message;
    const struct source_read read = {&job->request->source, job->request->limit, -1, -1};
    source_read(&read, &job->answer->bytes, &job->answer->fresh_ms, &job->err);
}

static void on_read(struct actor *self, void *message)
{
    struct job *job = message;
    if (job->err.reason != NULL)
        actor_refuse_with(self, job->request->head.reply_to, &job->err);
    else
        actor_reply(self, job->request->head.reply_to, mem_take(&job->answer));
}

static int check(const struct secret_source *source, bool reads_environment,
                 struct berth_error *err)
{
    if (source->origin == SECRET_REF)
        return berth_fail(err, BERTH_REASON_UNSUPPORTED,
                          "secretRef needs a cluster; use env, file or command");
    if (source->origin == SECRET_ENV && !reads_environment)
        return berth_fail(err, BERTH_REASON_UNSUPPORTED,
                          "a service that was started on demand has no environment; `berth stop` "
                          "it and run `berth serve` with %s set, or use file or command",
                          source->name);
    if (source->origin == SECRET_FILE && source->name[0] != '/')
        return berth_fail(err, BERTH_REASON_UNSUPPORTED,
                          "the path %s is not absolute; `berth apply` would have made it so",
                          source->name);
    return 0;
}

static void on_request(struct actor *self, void *message)
{
    const struct secret_request *request = message;
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (check(&request->source, *(bool *)actor_state(self), &err) < 0) {
        actor_refuse_with(self, request->head.reply_to, &err);
        return;
    }
    struct job *job = message_new(&job_type);
    job->request = actor_keep(self);
    job->answer = message_new(&secret_answer_type);
    actor_work(self, work, job);
}

static void start(struct actor *self, const void *args)
{
    *(bool *)actor_state(self) = *(const bool *)args;
}

static const struct actor_handler handlers[] = {
    {&secret_request_type, on_request},
    {&job_type, on_read},
    {0},
};

static const struct actor_kind secrets_kind = {
    .name = "secrets",
    .state_size = sizeof(bool),
    .handlers = handlers,
    .start = start,
};

struct actor_ref local_secrets_spawn(struct actor_system *system, bool reads_environment)
{
    bool *args = mem_zalloc(sizeof *args);
    *args = reads_environment;
    return actor_system_spawn(system, &secrets_kind,
                              &(struct actor_options){"local", .args = args, .free_args = free});
}

/* Embedded mode's sources of secrets. A read may block for seconds, so each has a thread to itself
 * and leaves the work pool to others. */
#include <stdlib.h>

#include "actors/connection/secrets.h"
#include "actors/connection/source.h"
#include "proto/reasons.h"

_Static_assert((int)SOURCE_PATIENCE_MS < (int)SECRET_READ_MS, "a request is answered in time");

/* A command's stderr is dropped, since a log must not hold what it may say. */
static void read_once(struct actor *self, void *message)
{
    const struct secret_request *request = message;
    const struct source_read read = {&request->source, request->limit, -1, -1};
    struct secret_answer *answer = message_new(&secret_answer_type);
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (source_read(&read, &answer->bytes, &answer->fresh_ms, &err) == 0)
        actor_reply(self, request->head.reply_to, mem_take(&answer));
    else
        actor_refuse_with(self, request->head.reply_to, &err);
    message_free(answer);
    actor_exit(self);
}

static const struct actor_handler reader_handlers[] = {{&secret_request_type, read_once}, {0}};
static const struct actor_kind reader_kind = {"secret-reader", .handlers = reader_handlers};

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
    const struct actor_options options = {.placement = ACTOR_OWN_THREAD};
    actor_send(self, actor_spawn(self, &reader_kind, &options), actor_keep(self));
}

static void start(struct actor *self, const void *args)
{
    *(bool *)actor_state(self) = *(const bool *)args;
}

static const struct actor_handler handlers[] = {{&secret_request_type, on_request}, {0}};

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

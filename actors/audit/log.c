/* It has a thread of its own, on which it blocks. Its mailbox is the buffer between the senders and
 * the disk, and what that turns away is counted as lost. */
#include "actors/audit/log.h"

#include <stdlib.h>
#include <unistd.h>

#include "actors/audit/files.h"
#include "actors/audit/line.h"
#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "runtime/base/wall_clock.h"

enum {
    BATCH_BYTES = 64 << 10,
    GATHER_MS = 4,
    RETRY_MS = 1000,
    FLUSH_TIMEOUT_MS = 5000,
};

struct audit {
    const struct audit_options *options;
    struct buf lines;
    uint64_t count;   /* Of `lines`. */
    uint64_t lost;    /* Not yet told of in a gap. */
    uint64_t dropped; /* By the mailbox, and added to `lost` already. */
    bool flush_due, failing;
    struct actor_timer retry;
};

static const struct message_type flush_type = {"audit.flush", sizeof(struct message),
                                               .urgent = true};

static int write_lines(const struct audit *audit, struct berth_error *err)
{
    const struct audit_options *options = audit->options;
    if (options->path != NULL)
        return audit_files_append(options->path, options->file_limit, &audit->lines, err);
    if (fd_write_all(STDOUT_FILENO, audit->lines.data, audit->lines.length) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot write to stdout");
    return 0;
}

static void write_out(struct actor *self)
{
    struct audit *audit = actor_state(self);
    uint64_t dropped = actor_dropped(self);
    audit->lost += dropped - audit->dropped;
    audit->dropped = dropped;
    if (audit->lost > 0)
        audit_line_add_gap(&audit->lines, wall_clock_ms(), audit->lost);
    if (audit->lines.length == 0)
        return;

    AUTO(berth_error_clear) struct berth_error err = {0};
    bool failed = write_lines(audit, &err) < 0;
    if (failed && !audit->failing)
        actor_log(self, "records are being lost, and counted: %s", err.message);
    audit->failing = failed;
    audit->lost = failed ? audit->lost + audit->count : 0;
    audit->count = 0;
    buf_truncate(&audit->lines, 0);
}

static void flush_soon(struct actor *self)
{
    struct audit *audit = actor_state(self);
    if (!audit->flush_due)
        actor_send(self, actor_self(self), message_new(&flush_type));
    audit->flush_due = true;
}

static void on_retry(struct actor *self, struct actor_timer *timer UNUSED)
{
    flush_soon(self);
}

static void on_flush(struct actor *self, void *message)
{
    struct audit *audit = actor_state(self);
    audit->flush_due = false;
    write_out(self);
    actor_reply(self, ((struct message *)message)->reply_to, NULL);
    if (audit->failing)
        actor_timer_start(self, &audit->retry, actor_now(self) + RETRY_MS, on_retry);
    /* Records gather meanwhile, and their senders do not pay to wake this thread for each. */
    uv_sleep(GATHER_MS);
}

static void on_record(struct actor *self, void *message)
{
    struct audit *audit = actor_state(self);
    const struct audit_record *record = message;
    audit_line_add(&audit->lines, record);
    audit->count++;
    if (record->head.reply_to.actor.id != 0 || audit->lines.length >= BATCH_BYTES)
        write_out(self);
    actor_reply(self, record->head.reply_to, NULL);
    flush_soon(self);
}

static void on_read(struct actor *self, void *message)
{
    const struct audit *audit = actor_state(self);
    const struct audit_read *request = message;
    if (audit->options->path == NULL) {
        actor_refuse(self, request->head.reply_to, BERTH_REASON_NOT_FOUND,
                     "this service writes its audit records to stdout; read them with `kubectl "
                     "logs`, or wherever its output is collected");
        return;
    }
    write_out(self);
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct audit_page *page = message_new(&audit_page_type);
    if (audit_files_read(audit->options->path, request->cursor, page, &err) < 0) {
        message_free(page);
        actor_refuse_with(self, request->head.reply_to, &err);
        return;
    }
    if (request->namespace != NULL || request->runtime != NULL)
        audit_lines_confine(&page->lines, request->namespace, request->runtime);
    actor_reply(self, request->head.reply_to, page);
}

static void start(struct actor *self, const void *args)
{
    ((struct audit *)actor_state(self))->options = args;
}

static void stop(struct actor *self)
{
    write_out(self);
    buf_free(&((struct audit *)actor_state(self))->lines);
}

static const struct actor_kind audit_kind = {
    .name = AUDIT_ACTOR,
    .state_size = sizeof(struct audit),
    .mailbox_limit = AUDIT_BACKLOG,
    .handlers =
        (const struct actor_handler[]){
            {&audit_record_type, on_record},
            {&audit_read_type, on_read},
            {&flush_type, on_flush},
            {0},
        },
    .start = start,
    .stop = stop,
};

static void options_free(void *args)
{
    free((char *)((struct audit_options *)args)->path);
    free(args);
}

struct actor_ref audit_spawn(struct actor_system *system, const struct audit_options *options)
{
    struct audit_options *own = mem_zalloc(sizeof *own);
    own->path = mem_strdup(options->path);
    own->file_limit = options->file_limit > 0 ? options->file_limit : AUDIT_FILE_LIMIT;
    return actor_system_spawn(system, &audit_kind,
                              &(struct actor_options){AUDIT_ACTOR, ACTOR_OWN_THREAD, .args = own,
                                                      .free_args = options_free});
}

void audit_flush(struct actor_system *system, struct actor_ref audit)
{
    if (audit.id != 0)
        actor_system_call(system, audit, message_new(&flush_type), FLUSH_TIMEOUT_MS, NULL, NULL);
}

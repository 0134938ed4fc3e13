/* What launchers say of their sandboxes, passed on to those who own them. */
#include "actors/agent/call.h"
#include "actors/launcher/place.h"

enum {
    LOG_LIMIT = 64 << 10
};

const struct message_type driver_vacancy_type = {"launcher.ended", sizeof(struct vacancy),
                                                 .urgent = true};

void driver_report_end(struct actor *self, struct launch_id id, const struct berth_error *cause)
{
    struct driver_report *report = message_new(&driver_report_type);
    report->serial = id.serial;
    report->ended = true;
    if (cause != NULL)
        berth_fail_copy(&report->cause, cause);
    actor_send(self, id.owner, report);
}

void driver_report_unready(struct actor *self, struct launch_id id, const struct berth_error *cause)
{
    struct driver_report *report = message_new(&driver_report_type);
    report->serial = id.serial;
    berth_fail_copy(&report->cause, cause);
    actor_send(self, id.owner, report);
}

void launcher_sandbox_lost_work(struct launcher_sandbox *sandbox, const struct berth_error *loss)
{
    berth_fail_copy(&CONTAINER_OF(sandbox, struct place, sandbox)->loss, loss);
}

void launcher_sandbox_stuck(struct launcher_sandbox *sandbox, const struct berth_error *cause)
{
    const struct place *place = CONTAINER_OF(sandbox, struct place, sandbox);
    struct driver_report *report = message_new(&driver_report_type);
    report->stuck = true;
    berth_fail_copy(&report->cause, cause);
    actor_send(place->driver, place->owner, report);
}

void launcher_sandbox_answer_logs(struct launcher_sandbox *sandbox, struct reply_to to,
                                  const char *bytes, size_t length)
{
    const struct place *place = CONTAINER_OF(sandbox, struct place, sandbox);
    struct sandbox_logs *logs = message_new(&sandbox_logs_type);
    buf_add(&logs->text, place->log.data, place->log.length);
    buf_add(&logs->text, bytes, length);
    logs->omitted = place->log_omitted;
    actor_reply(place->driver, to, logs);
}

void launcher_sandbox_unready(struct launcher_sandbox *sandbox, const struct berth_error *cause)
{
    struct place *place = CONTAINER_OF(sandbox, struct place, sandbox);
    if (place->phase != RUN_LIVE)
        return;
    message_free(mem_take(&place->readiness));
    driver_report_unready(place->driver, place->run->id, cause);
}

static struct driver_report *report_ready(const struct place *place,
                                          const struct addresses *addresses, const char *channel,
                                          const struct conditions *notes)
{
    struct driver_report *report = message_new(&driver_report_type);
    report->serial = place->run->id.serial;
    report->ready = true;
    addresses_add_all(&report->addresses, addresses);
    report->channel = mem_strdup(channel);
    if (notes != NULL)
        conditions_merge(&report->notes, notes, 0);
    return report;
}

void launcher_sandbox_ready(struct launcher_sandbox *sandbox, const struct addresses *addresses,
                            const char *channel, const struct conditions *notes)
{
    struct place *place = CONTAINER_OF(sandbox, struct place, sandbox);
    if (place->phase != RUN_LIVE)
        return;
    message_free(mem_take(&place->readiness));
    if (place->run->tenancy.warm)
        place->readiness = report_ready(place, addresses, channel, notes);
    actor_send(place->driver, place->run->id.owner, report_ready(place, addresses, channel, notes));
}

void launcher_sandbox_ended(struct launcher_sandbox *sandbox, const struct berth_error *cause)
{
    struct place *place = CONTAINER_OF(sandbox, struct place, sandbox);
    place->phase = RUN_ENDED;
    driver_report_end(place->driver, place->run->id, cause);

    struct vacancy *vacancy = message_new(&driver_vacancy_type);
    vacancy->place = place;
    actor_send(place->driver, actor_self(place->driver), vacancy);
}

void launcher_sandbox_log(struct launcher_sandbox *sandbox, const char *bytes, size_t length)
{
    struct place *place = CONTAINER_OF(sandbox, struct place, sandbox);
    buf_add(&place->log, bytes, length);
    if (place->log.length <= 2 * LOG_LIMIT)
        return;
    size_t excess = place->log.length - LOG_LIMIT;
    buf_consume(&place->log, excess);
    place->log_omitted += excess;
}

/* The messages of driver.h. */
#include <stdlib.h>

#include "actors/launcher/driver.h"

static void start_clear(struct message *message)
{
    struct driver_start *start = (struct driver_start *)message;
    free(start->namespace);
    free(start->claim);
    free(start->workspace);
    class_drop(&start->class);
    overrides_free(&start->overrides);
    sandbox_egress_free(start->egress);
    free(start->tenancy.uid);
    free(start->tenancy.lineage);
    free(start->tenancy.runtime);
    free(start->tenancy.session);
    free(start->tenancy.handle);
    free(start->tenancy.directory);
    free(start->tenancy.volume);
}

static void stop_clear(struct message *message)
{
    free(((struct driver_stop *)message)->namespace);
    free(((struct driver_stop *)message)->lineage);
}

static void logs_clear(struct message *message)
{
    free(((struct driver_logs *)message)->lineage);
}

static void fetch_clear(struct message *message)
{
    free(((struct driver_fetch *)message)->lineage);
}

static void report_clear(struct message *message)
{
    struct driver_report *report = (struct driver_report *)message;
    addresses_free(&report->addresses);
    free(report->channel);
    conditions_free(&report->notes);
    berth_error_clear(&report->cause);
}

static void report_repeat(struct message *message)
{
    struct driver_report *copy = (struct driver_report *)message;
    const struct driver_report original = *copy;
    *copy = (struct driver_report){original.head, original.serial, .ready = original.ready,
                                   .ended = original.ended, .adopted = original.adopted};
    addresses_add_all(&copy->addresses, &original.addresses);
    copy->channel = mem_strdup(original.channel);
    conditions_merge(&copy->notes, &original.notes, 0);
    berth_fail_copy(&copy->cause, &original.cause);
}

static void vacated_clear(struct message *message)
{
    free(((struct driver_vacated *)message)->namespace);
    free(((struct driver_vacated *)message)->runtime);
}

const struct message_type driver_vacated_type = {"launcher.vacated", sizeof(struct driver_vacated),
                                                 .clear = vacated_clear};
const struct message_type driver_start_type = {"launcher.start", sizeof(struct driver_start),
                                               .clear = start_clear, .urgent = true};
const struct message_type driver_stop_type = {"launcher.stop", sizeof(struct driver_stop),
                                              .clear = stop_clear, .urgent = true};
const struct message_type driver_logs_type = {"launcher.logs", sizeof(struct driver_logs),
                                              .clear = logs_clear};
const struct message_type driver_fetch_type = {"launcher.fetch", sizeof(struct driver_fetch),
                                               .clear = fetch_clear};
const struct message_type driver_report_type = {"launcher.report", sizeof(struct driver_report),
                                                report_clear, report_repeat, .urgent = true};

/* The messages of claim.h. */
#include <stdlib.h>

#include "actors/claim/claim.h"

static void report_clear(struct message *message)
{
    struct claim_report *report = (struct claim_report *)message;
    free(report->session);
    free(report->handle);
    free(report->replaced);
    overrides_free(&report->overrides);
    mount_free(&report->mount);
}

static void report_repeat(struct message *message)
{
    struct claim_report *copy = (struct claim_report *)message;
    const struct overrides overrides = copy->overrides;
    copy->session = mem_strdup(copy->session);
    copy->handle = mem_strdup(copy->handle);
    copy->replaced = mem_strdup(copy->replaced);
    copy->overrides = (struct overrides){0};
    overrides_copy(&copy->overrides, &overrides);
}

const struct message_type claim_admit_type = {"claim.admit", sizeof(struct message),
                                              .repeat = message_repeat_plain, .urgent = true};
const struct message_type claim_check_type = {"claim.check", sizeof(struct message),
                                              .repeat = message_repeat_plain};
const struct message_type claim_checked_type = {"claim.checked",
                                                .size = sizeof(struct claim_checked)};
const struct message_type claim_report_type = {"claim.report", sizeof(struct claim_report),
                                               report_clear, report_repeat, .urgent = true};

static const struct wire_field checked_fields[] = {
    {"again", WIRE(struct claim_checked, again_ms)},
    {"now", WIRE(struct claim_checked, now_ms)},
    {0},
};
static const struct wire_type checked_wire = {&claim_checked_type, .fields = checked_fields};
const struct wire_type claim_check_wire = {&claim_check_type, .answer = &checked_wire};

static void eviction_clear(struct message *message)
{
    mem_free(&((struct claim_eviction *)message)->uid);
}

const struct message_type claim_eviction_type = {"claim.evict", sizeof(struct claim_eviction),
                                                 .clear = eviction_clear};

void *claim_evict(const char *uid)
{
    struct claim_eviction *eviction = message_new(&claim_eviction_type);
    eviction->uid = mem_strdup(uid);
    return eviction;
}

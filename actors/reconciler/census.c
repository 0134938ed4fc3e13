#include "actors/reconciler/census.h"

#include <stdlib.h>

#include "actors/claim/claim.h"
#include "runtime/actor/system.h"
#include "runtime/base/text.h"

static void census_clear(struct message *message)
{
    free(((struct census *)message)->claims);
}

const struct message_type census_take_type = {"census.take", .size = sizeof(struct message)};
static const struct message_type census_type = {"census", sizeof(struct census),
                                                .clear = census_clear};

static const struct wire_field a_number = {.kind = WIRE_KIND_UINT};
static const struct wire_field census_fields[] = {
    {"claims", WIRE_ARRAY(struct census, claims, count, &a_number)},
    {0},
};
static const struct wire_type census_wire = {&census_type, .fields = census_fields};
const struct wire_type census_take_wire = {&census_take_type, .answer = &census_wire};

static void count_claim(void *census, const struct actor_report *report)
{
    enum claim_phase phase;
    if (text_equal(report->kind, CLAIM_KIND) && claim_phase_by_name(report->label, &phase))
        ((struct census *)census)->claims[phase]++;
}

void census_on_take(struct actor *self, void *request)
{
    struct census *census = message_new(&census_type);
    census->count = CLAIM_PHASE_COUNT;
    census->claims = mem_array(census->count, sizeof *census->claims);
    actor_system_survey(actor_system_of(self), count_claim, census);
    actor_reply(self, ((struct message *)request)->reply_to, census);
}

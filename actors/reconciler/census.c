#include "actors/reconciler/census.h"

#include <stdlib.h>

#include "actors/claim/claim.h"
#include "runtime/actor/system.h"
#include "runtime/base/text.h"

static void census_clear(struct message *message)
{
    struct census *census = (struct census *)message;
    for (size_t i = 0; i < census->pool_count; i++) {
        free(census->pools[i].namespace);
        free(census->pools[i].class);
    }
    free(census->pools);
    free(census->claims);
}

const struct message_type census_take_type = {"census.take", .size = sizeof(struct message)};
static const struct message_type census_type = {"census", sizeof(struct census),
                                                .clear = census_clear};

static const struct wire_field a_number = {.kind = WIRE_KIND_UINT};
static const struct wire_field pool_fields[] = {
    {"namespace", WIRE(struct census_pool, namespace)},
    {"class", WIRE(struct census_pool, class)},
    {"size", WIRE(struct census_pool, size)},
    {"ready", WIRE(struct census_pool, figures.ready)},
    {"starting", WIRE(struct census_pool, figures.starting)},
    {"adopted", WIRE(struct census_pool, figures.adopted)},
    {"missed", WIRE(struct census_pool, figures.missed)},
    {0},
};
static const struct wire_field a_pool = {.kind = WIRE_KIND_STRUCT, .inner = pool_fields};
static const struct wire_field census_fields[] = {
    {"claims", WIRE_ARRAY(struct census, claims, count, &a_number)},
    {"pools", WIRE_ARRAY(struct census, pools, pool_count, &a_pool), .optional = true},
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

struct census *census_new(struct actor *self)
{
    struct census *census = message_new(&census_type);
    census->count = CLAIM_PHASE_COUNT;
    census->claims = mem_array(census->count, sizeof *census->claims);
    actor_system_survey(actor_system_of(self), count_claim, census);
    return census;
}

void census_add_pool(struct census *census, const struct object *class)
{
    int64_t size = json_get_int(class->spec, "warm", 0);
    if (size <= 0)
        return;
    census->pools = mem_resize(census->pools, census->pool_count + 1, sizeof *census->pools);
    census->pools[census->pool_count++] =
        (struct census_pool){mem_strdup(class->namespace), mem_strdup(class->name), (uint64_t)size,
                             warm_figures_decode(json_object_get(class->status, "warm"))};
}

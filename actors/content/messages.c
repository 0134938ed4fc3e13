#include "actors/content/content.h"

static void resolve_clear(struct message *message)
{
    struct content_resolve *resolve = (struct content_resolve *)message;
    mem_free(&resolve->base);
    mem_free(&resolve->path);
}

static void resolved_clear(struct message *message)
{
    mem_free(&((struct content_resolved *)message)->path);
}

static void prepare_clear(struct message *message)
{
    struct content_prepare *prepare = (struct content_prepare *)message;
    mem_free(&prepare->directory);
    mem_free(&prepare->from);
    mem_free(&prepare->lineage);
    mem_free(&prepare->in_place_of);
}

static void prepared_clear(struct message *message)
{
    struct content_prepared *prepared = (struct content_prepared *)message;
    mem_free(&prepared->path);
    mem_free(&prepared->previous_work);
}

static void over_limit_clear(struct message *message)
{
    mem_free(&((struct content_over_limit *)message)->directory);
}

static void over_limit_repeat(struct message *message)
{
    struct content_over_limit *copy = (struct content_over_limit *)message;
    copy->directory = mem_strdup(copy->directory);
}

static void discard_clear(struct message *message)
{
    mem_free(&((struct content_discard *)message)->directory);
}

static void sync_clear(struct message *message)
{
    struct content_sync *request = (struct content_sync *)message;
    mem_free(&request->directory);
    mem_free(&request->destination);
    mem_free(&request->lineage);
    mem_free(&request->home);
}

static void synced_clear(struct message *message)
{
    strlist_free(&((struct content_synced *)message)->skipped);
}

static void sweep_clear(struct message *message)
{
    strlist_free(&((struct content_sweep *)message)->in_use);
}

const struct message_type content_resolve_type = {
    .name = "content.resolve",
    .size = sizeof(struct content_resolve),
    .clear = resolve_clear,
};

const struct message_type content_resolved_type = {
    .name = "content.resolved",
    .size = sizeof(struct content_resolved),
    .clear = resolved_clear,
};

const struct message_type content_prepare_type = {
    .name = "content.prepare",
    .size = sizeof(struct content_prepare),
    .clear = prepare_clear,
};

const struct message_type content_prepared_type = {
    .name = "content.prepared",
    .size = sizeof(struct content_prepared),
    .clear = prepared_clear,
};

const struct message_type content_over_limit_type = {
    .name = "content.over-limit",
    .size = sizeof(struct content_over_limit),
    .clear = over_limit_clear,
    .repeat = over_limit_repeat,
    .urgent = true,
};

const struct message_type content_discard_type = {
    .name = "content.discard",
    .size = sizeof(struct content_discard),
    .clear = discard_clear,
    .urgent = true,
};

const struct message_type content_sync_type = {
    .name = "content.sync",
    .size = sizeof(struct content_sync),
    .clear = sync_clear,
};

const struct message_type content_synced_type = {
    .name = "content.synced",
    .size = sizeof(struct content_synced),
    .clear = synced_clear,
};

const struct message_type content_sweep_type = {
    .name = "content.sweep",
    .size = sizeof(struct content_sweep),
    .clear = sweep_clear,
};

const struct message_type content_swept_type = {
    .name = "content.swept",
    .size = sizeof(struct content_swept),
};

static const struct wire_field sweep_fields[] = {
    {"inUse", WIRE(struct content_sweep, in_use)},
    {"now", WIRE(struct content_sweep, now_ms)},
    {"keep", WIRE(struct content_sweep, keep_ms)},
    {0},
};
static const struct wire_field swept_fields[] = {{"next", WIRE(struct content_swept, next_ms)},
                                                 {0}};
static const struct wire_type swept_wire = {&content_swept_type, .fields = swept_fields};
const struct wire_type content_sweep_wire = {&content_sweep_type, sweep_fields,
                                             .answer = &swept_wire};

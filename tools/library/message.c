/* A program's messages, each inside a parcel. */
#include "tools/library/internal.h"

static void parcel_clear(struct message *message)
{
    struct parcel *parcel = (struct parcel *)message;
    if (parcel->type->clear != NULL)
        parcel->type->clear(parcel->payload);
}

bool parcel_is(const struct message *message)
{
    return message != NULL && message->type->clear == parcel_clear;
}

struct parcel *parcel_of(const void *message)
{
    return message != NULL ? CONTAINER_OF(message, struct parcel, payload) : NULL;
}

struct parcel *parcel_take(void *message)
{
    struct parcel *parcel = parcel_of(message);
    if (parcel != NULL && parcel->loan != NULL) {
        *parcel->loan = NULL;
        parcel->loan = NULL;
    }
    return parcel;
}

void *berth_message_new(const struct berth_type *type)
{
    struct berth_type known = {0};
    if (SIZED_READ(&known, type, berth_type, clear, NULL) < 0 || known.name == NULL ||
        known.size > PTRDIFF_MAX - sizeof(struct parcel))
        return NULL;
    size_t size = sizeof(struct parcel) + known.size;
    struct parcel *parcel = mem_zalloc(size);
    parcel->inner_type = (struct message_type){known.name, size, .clear = parcel_clear};
    parcel->head.type = &parcel->inner_type;
    parcel->type = type;
    return parcel->payload;
}

const struct berth_type *berth_message_type(const void *message)
{
    return parcel_of(message)->type;
}

void *berth_message_keep(void *message)
{
    parcel_take(message);
    return message;
}

void berth_message_free(void *message)
{
    message_free(parcel_take(message));
}

#include "runtime/actor/message.h"

#include <stdlib.h>

void *message_new(const struct message_type *type)
{
    struct message *message = mem_zalloc(type->size);
    message->type = type;
    return message;
}

void message_free(void *message)
{
    struct message *head = message;
    if (head != NULL && head->type->clear != NULL)
        head->type->clear(head);
    free(head);
}

void message_repeat_plain(struct message *copy UNUSED)
{
}

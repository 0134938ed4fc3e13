/* Messages that an actor keeps, first in first out. The zero value is empty. */
#pragma once

#include "runtime/actor/message.h"

struct message_queue {
    struct message *first, *last;
    size_t count;
};

static inline void message_queue_add(struct message_queue *queue, void *message)
{
    *(queue->first != NULL ? &queue->last->next : &queue->first) = message;
    queue->last = message;
    queue->last->next = NULL;
    queue->count++;
}

/* NULL if it is empty. */
static inline void *message_queue_take(struct message_queue *queue)
{
    struct message *message = queue->first;
    if (message != NULL) {
        queue->first = message->next;
        queue->count--;
    }
    return message;
}

/* Messages. Each is a struct that begins with a `struct message`, and has one owner at a time. */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"

/* The address of an actor. It is never reused, and the zero value addresses nobody. */
struct actor_ref {
    uint64_t id;
};

/* Where the answer to a request goes. The zero value wants no answer. */
struct reply_to {
    struct actor_ref actor;
    uint64_t ask;
};

struct message;

struct message_type {
    const char *name;
    size_t size;
    /* Frees what the message owns, if anything. */
    void (*clear)(struct message *message);
    /* Set for a hint: a message that its receiver must be able to take late and more than once,
     * and that the simulation repeats. Makes a bytewise copy own what it points to. */
    void (*repeat)(struct message *copy);
    /* Enters a full mailbox. For messages whose number the sender's own state bounds. */
    bool urgent;
};

struct message {
    const struct message_type *type;
    struct reply_to reply_to;
    struct actor_ref to;  /* The runtime's own. */
    struct message *next; /* The runtime's while it is in a mailbox; otherwise its owner's. */
};

/* A zeroed message of that type. */
void *message_new(const struct message_type *type) __attribute__((returns_nonnull));
void message_free(void *message); /* NULL is fine. */

/* The `repeat` of a hint that owns nothing. */
void message_repeat_plain(struct message *copy);

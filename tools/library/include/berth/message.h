/* Messages. Each is a struct of your own, which the library allocates and which has one owner at a
 * time. A call that takes a message does so whatever its outcome.
 *
 * A callback is lent its message, which is freed when the callback returns. To have it for longer,
 * keep it. Passing it to a call that takes it keeps it too. */
#ifndef BERTH_MESSAGE_H
#define BERTH_MESSAGE_H

#include <berth/base.h>

/* A type is known by its address, and must outlive its messages and every system that they enter:
 *     static const struct berth_type order_type = BERTH_TYPE("order", struct order, NULL); */
struct berth_type {
    size_t struct_size;
    const char *name; /* For the debug socket and for errors. */
    size_t size;
    /* Optional. Frees what the message owns, on whichever thread frees the message. It makes no
     * call on a system or a service. */
    void (*clear)(void *message);
};

#define BERTH_TYPE(name, payload, clear)                                                           \
    {                                                                                              \
        sizeof(struct berth_type), name, sizeof(payload), clear                                    \
    }

/* A zeroed message, aligned as by malloc, which the caller owns. NULL if the type is ill-formed.
 * Threads: any. */
BERTH_PUBLIC void *berth_message_new(const struct berth_type *type);

/* The type that it was made with.
 * Threads: any. */
BERTH_PUBLIC const struct berth_type *berth_message_type(const void *message);

/* Makes a message that was lent the caller's own, and returns it. Any other is left as it is.
 * Threads: that of the callback that it was lent to. */
BERTH_PUBLIC void *berth_message_keep(void *message);

/* Takes it. NULL is fine. Refuse a request first, or its asker may wait until the deadline.
 * Threads: any. */
BERTH_PUBLIC void berth_message_free(void *message);

#endif

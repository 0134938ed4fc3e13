/* What a connection carries: envelopes, each with a batch of records. All of it is msgpack.
 *
 *     envelope    [version as uint 8, records as bin 32]
 *     record      [verb, actor, ask, type, body], and for a post also its KIND and NAME
 *
 * An envelope's first eight bytes keep that form in every version, so its version and size are
 * known before any more of it is read. A reader ignores further elements of a record. */
#pragma once

#include "runtime/link/codec.h"

enum {
    ENVELOPE_VERSION = 1,
    ENVELOPE_HEAD = 8,
    ENVELOPE_BATCH = 64 * 1024,   /* More records join an envelope up to this size. */
    RECORD_VALUE_LIMIT = 1 << 20, /* Bounds the memory that it takes to read one. */
};

/* Each side numbers the actors that it tells the other about, and its own asks, from 1. */
enum verb {
    VERB_HELLO,     /* The first record each way, the dialer's first. */
    VERB_BYE,       /* The last, with the reason. */
    VERB_SEND,      /* To the reader's `actor`. It is a request unless `ask` is 0. */
    VERB_POST,      /* The same, to the actor of a name. */
    VERB_ANSWER,    /* To the reader's `ask`. */
    VERB_REFUSE,    /* The same. */
    VERB_GONE,      /* The writer's `actor` has stopped. */
    VERB_RESTARTED, /* It has failed, and keeps its address. */
    VERB_COUNT
};

struct record_head {
    enum verb verb;
    uint64_t actor, ask;
};

/* Envelopes that are waiting to be written. The zero value is empty. */
struct outbox {
    struct buf bytes;
    size_t last; /* Where the last envelope begins. */
};

struct outgoing {
    struct record_head head;
    const char *type; /* NULL unless it carries a message. */
    const struct wire_field *fields;
    const void *body;
    const char *kind, *name; /* Of a post. */
};

/* `limit` is the most that the reader takes in one envelope. On failure nothing is added. */
int outbox_add(struct outbox *outbox, const struct outgoing *record, size_t limit,
               struct translator *translator, struct berth_error *err);
void outbox_add_empty(struct outbox *outbox);
void outbox_free(struct outbox *outbox);

/* Bytes that have been read. The zero value is empty. */
struct inbox {
    struct buf bytes;
    size_t next, end; /* What is left of the current envelope. */
    msgpack_unpacked unpacked;
};

/* Valid until the inbox is next used. */
struct incoming {
    struct record_head head;
    const msgpack_object *type, *body;
    const msgpack_object_str *kind, *name; /* Of a post. */
};

void inbox_add(struct inbox *inbox, const char *bytes, size_t length);
/* Returns 1 with the next record, 0 if more must be read first, or -1. */
int inbox_next(struct inbox *inbox, size_t limit, struct incoming *record, struct berth_error *err);
void inbox_free(struct inbox *inbox);

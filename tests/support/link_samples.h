/* Wire types for the tests of links. Between them they have every kind of field. */
#pragma once

#include "actors/store/store.h"
#include "runtime/link/wire.h"

/* What a puppet (link_rig.h) does with a note. */
enum deed {
    DEED_ECHO,     /* Answers with the note itself. */
    DEED_ACK,      /* The only one that is answered by a bare acknowledgement. */
    DEED_REFUSE,   /* With `text` as the message. */
    DEED_IGNORE,   /* Passes it to its node's collector, which never answers. */
    DEED_TELL,     /* Sends `actor` a note, then answers, then sends another. */
    DEED_SPAWN,    /* Answers with a new puppet as `actor`. */
    DEED_IS_SELF,  /* Answers with `flag` set if `actor` is its own address. */
    DEED_INFLATE,  /* Answers with `number` bytes. */
    DEED_MISREPLY, /* Answers with the wrong type. */
    DEED_EXIT,
    DEED_FAIL,
    DEED_FIND, /* Posts it on by way of `actor`; with none, answers with the one of kind `text`. */
    DEED_COUNT
};

struct note {
    struct message head;
    enum deed deed;
    int64_t number;
    bool flag;
    char *text;
    struct buf bytes;
    struct strlist words;
    struct actor_ref actor;
    struct note_part {
        uint64_t size;
    } part;
};
extern const struct message_type note_type;

struct note *note_new(enum deed deed, int64_t number);
struct note *note_fill(struct note *note, size_t bytes); /* Returns `note`. */

extern const struct wire_type note_wire;
extern const struct wire_type *const sample_wires[]; /* That, some of the real ones, and NULL. */

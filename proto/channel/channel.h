/* The channel: how `berth run` and `berth forward` talk to a sandbox's first process.
 *
 * It is plain bytes, so it passes through any relay, and none of the caller's descriptors enters
 * the sandbox. A frame is a type (1 byte), a length (3 bytes) and that much payload; numbers are
 * big-endian. One connection carries one request, whose payload starts with the version. The
 * answer is ACCEPTED or REFUSED. A request of an unknown type or version is refused, so new ones
 * can be added. After an accepted CONNECT the bytes are the port's own, with no frames. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "runtime/base/buf.h"
#include "runtime/base/error.h"
#include "runtime/base/strlist.h"

/* What an HTTP request upgrades to, to have the service relay it. */
#define CHANNEL_PROTOCOL "berth-channel"

enum {
    CHANNEL_VERSION = 1,
    CHANNEL_DATA_LIMIT = 64 << 10, /* The payload of any frame but RUN and FILE. */
    CHANNEL_RUN_LIMIT = 8 << 20,   /* More than Linux lets a command line be. */
    /* How much INPUT may be sent and not yet credited. Within it the sandbox never has to stop
     * reading, so signals get through to a command that ignores its input. */
    CHANNEL_INPUT_WINDOW = 256 << 10,
};

enum channel_type {
    /* Requests. */
    CHANNEL_RUN = 1,     /* version (1), flags (1), rows (2), columns (2), TERM NUL, ARG NUL... */
    CHANNEL_CONNECT = 2, /* version (1), port (2) */
    /* version (1). The socket that programs reach their proxy at comes with ACCEPTED, by
     * SCM_RIGHTS, which no relay passes on. */
    CHANNEL_LISTENER = 3,
    CHANNEL_FILE = 4, /* version (1), PATH NUL, bytes. A path is written only once. */

    /* To a running command. Its processes are killed if the connection ends before it does. */
    CHANNEL_INPUT = 16,        /* bytes */
    CHANNEL_INPUT_END = 17,    /* nothing */
    CHANNEL_SIGNAL = 18,       /* Linux's number (1) */
    CHANNEL_RESIZE = 19,       /* rows (2), columns (2) */
    CHANNEL_CLOSE_STDOUT = 20, /* nothing; its reader is gone */
    CHANNEL_CLOSE_STDERR = 21, /* the same */

    /* From the sandbox. */
    CHANNEL_ACCEPTED = 32, /* nothing */
    CHANNEL_REFUSED = 33,  /* REASON NUL MESSAGE NUL */
    CHANNEL_STDOUT = 34,   /* bytes */
    CHANNEL_STDERR = 35,   /* bytes */
    CHANNEL_CREDIT = 36,   /* how much input has been passed on since the last (4) */
    CHANNEL_EXIT = 37,     /* the status as a shell gives it (1); the last frame */
};

/* Why a CONNECT is refused. */
#define BERTH_REASON_PORT_CLOSED "PortClosed"

struct channel_size {
    uint16_t rows, columns;
};

struct channel_run {
    struct strlist argv;
    bool merged;   /* Its stderr is its stdout, which keeps their order. */
    bool terminal; /* Its stdin and stdout are a new terminal, of this size and type. */
    struct channel_size size;
    char *term; /* NULL leaves TERM as it is. */
};

/* A frame sets the one member that its type needs. */
struct channel_frame {
    enum channel_type type;
    const char *bytes; /* INPUT, STDOUT, STDERR, FILE. Borrowed. */
    size_t length;
    const char *path;           /* FILE. Borrowed. */
    uint32_t number;            /* CONNECT, SIGNAL, CREDIT, EXIT */
    struct channel_size size;   /* RESIZE */
    struct channel_run run;     /* RUN */
    struct berth_error refusal; /* REFUSED */
};

enum channel_sender {
    CHANNEL_FROM_CALLER,
    CHANNEL_FROM_SANDBOX
};

/* Appends the frame. Bytes past CHANNEL_DATA_LIMIT go in further frames of the same type. */
void channel_encode(struct buf *out, const struct channel_frame *frame);

/* Decodes the first frame of `bytes` into the zeroed `frame`. Returns its length, 0 while it is
 * incomplete, or -1 if it is not one that `sender` may send. The caller frees the frame. */
ssize_t channel_decode(const char *bytes, size_t length, enum channel_sender sender,
                       struct channel_frame *frame, struct berth_error *err);
void channel_frame_free(struct channel_frame *frame);

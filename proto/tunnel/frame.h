/* The tunnel between a service and a berth-host: many streams in one WebSocket.
 *
 * A frame is one binary message: a type (1 byte), a stream (4) and a payload; numbers are
 * big-endian. Only the service opens streams. In each direction of each stream, at most
 * TUNNEL_WINDOW bytes are sent and not yet credited, so a slow reader holds up no other. */
#pragma once

#include <stdint.h>

#include "runtime/base/buf.h"
#include "runtime/base/error.h"

#define TUNNEL_PATH "/v1/hosts/connect"
#define TUNNEL_VERSION_HEADER "X-Berth-Tunnel-Version"
#define TUNNEL_VERSION "1"

/* A host's environment, beside the variables in proto/omnia.h. */
#define TUNNEL_URL_VARIABLE "BERTH_URL"
#define TUNNEL_CA_VARIABLE "BERTH_CA_BASE64"

enum {
    TUNNEL_HEAD_LENGTH = 5,
    TUNNEL_DATA_LIMIT = 64 << 10,
    TUNNEL_NOTE_LIMIT = 1 << 20,
    TUNNEL_WINDOW = 512 << 10,
};

enum tunnel_type {
    TUNNEL_PING = 1, /* nothing; of stream 0 */
    TUNNEL_NOTE,     /* JSON (note.h); of stream 0 */
    TUNNEL_OPEN,     /* target (4) */
    TUNNEL_DATA,     /* bytes */
    TUNNEL_CREDIT,   /* how many have been passed on since the last (4) */
    TUNNEL_END,      /* nothing; no more DATA follows */
    TUNNEL_RESET,    /* nothing; its sender has forgotten the stream */
};

/* What a stream leads to. Between the first two lie the class's ports, by number. */
enum tunnel_target {
    TUNNEL_CHANNEL = 0,
    TUNNEL_LOG = UINT16_MAX + 1,
    TUNNEL_PUT_WORK,  /* Takes an archive. Answers TUNNEL_DONE, or else with what went wrong. */
    TUNNEL_GET_WORK,  /* Gives one. */
    TUNNEL_LAST_WORK, /* The same, once it has ended every process. */
};
#define TUNNEL_DONE "done"

struct tunnel_frame {
    enum tunnel_type type;
    uint32_t stream;
    uint32_t number;   /* OPEN, CREDIT */
    const char *bytes; /* NOTE, DATA. Borrowed. */
    size_t length;
};

void tunnel_encode(struct buf *out, const struct tunnel_frame *frame);
int tunnel_decode(const char *bytes, size_t length, struct tunnel_frame *out,
                  struct berth_error *err);

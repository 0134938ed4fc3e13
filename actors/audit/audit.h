/* The audit log: one line of JSON for each decision, and for each step of a claim.
 *
 * One actor keeps it, beside the reconciler. No sender waits for the disk, and nothing is lost in
 * silence: what cannot be written is counted, and the count becomes a record of its own. */
#pragma once

#include "runtime/actor/system.h"
#include "runtime/link/wire.h"

/* Its kind, and its name. */
#define AUDIT_ACTOR "audit"

enum {
    AUDIT_TEXT_LIMIT = 1024
};

enum audit_kind {
    AUDIT_CLAIM,
    AUDIT_EGRESS,
    AUDIT_POLICY,
    AUDIT_MOUNT,
    AUDIT_KIND_COUNT
};

enum audit_verdict {
    AUDIT_NO_VERDICT, /* A claim's step. */
    AUDIT_ALLOW,
    AUDIT_DENY,
    AUDIT_WOULD_DENY, /* It went ahead, though a policy that only watches would have denied it. */
    AUDIT_FAIL,       /* Nothing forbade it, but it did not work. */
    AUDIT_CUT,        /* It was under way, and is no longer allowed. */
    AUDIT_VERDICT_COUNT
};

/* Each text is NULL where it does not apply. It may hold any bytes, but never a secret, a URL's
 * query or a tool's arguments. */
struct audit_entry {
    int64_t time_ms;
    enum audit_kind kind;
    enum audit_verdict verdict;
    char *namespace, *runtime, *session, *handle, *claim, *user;
    char *phase;                /* The one that a claim has entered, or "Gone". */
    char *host, *method, *path; /* Of egress. */
    char *connection;
    bool credential;     /* The request carried that Connection's secret. */
    char *tool, *policy; /* What was called, and what denied it. */
    char *role;          /* Of a mount. */
    char *reason, *message;
};

/* A sender whose pace an outsider sets sends one now and then as a request, and keeps only so far
 * ahead of the acknowledgements. Each comes once all before it is written, or counted as lost. */
struct audit_record {
    struct message head;
    struct audit_entry entry;
    bool shortened;
};
extern const struct message_type audit_record_type;
extern const struct wire_type audit_record_wire;

/* A record with a copy of `entry`, whose texts are shortened to AUDIT_TEXT_LIMIT bytes. */
struct audit_record *audit_record_new(const struct audit_entry *entry);
/* Sends one, timed now unless it has a time. Does nothing if `audit` is nobody.
 *
 *     audit_send(self, plane->audit, &(struct audit_entry){.kind = AUDIT_MOUNT, ...}); */
void audit_send(struct actor *self, struct actor_ref audit, const struct audit_entry *entry);

/* Asks for the next lines of the log, which by then holds all that was sent before. Refused as
 * NotFound if the log is not kept in files. */
struct audit_read {
    struct message head;
    char *cursor;              /* From the last page; NULL for the oldest that is kept. */
    char *namespace, *runtime; /* Both NULL, or else only that runtime's records, and the gaps. */
};
extern const struct message_type audit_read_type;
extern const struct wire_type audit_read_wire;

struct audit_page {
    struct message head;
    struct buf lines;
    char *cursor;
    bool more;   /* It stopped short of the end. */
    bool missed; /* Lines after the request's cursor were rotated away. */
};
extern const struct message_type audit_page_type;

/* One start of a sandbox, as the service describes it to berth-spawner. */
#pragma once

#include "runtime/base/json.h"

#define SPAWN_CA_BUNDLE "/run/berth/ca.pem" /* Inside: the public CAs, and a job's `trusted`. */

struct spawn_volume {
    char *path;
    int64_t size_limit; /* Bytes. */
};

struct spawn_job {
    struct strlist command; /* Empty for berth-codegen. */
    struct strlist env;     /* NAME=VALUE. A later one replaces an earlier. */
    uint16_t *ports;
    size_t port_count;
    uint16_t proxy_port; /* Where its first process listens for a proxy to take over, or 0. */
    char *trusted;       /* PEM, if it has a proxy. */

    int64_t cpu_millis, memory_bytes, max_processes; /* 0 for no limit. */

    char *rootfs; /* NULL for the machine's system directories. */
    bool read_only_root;
    struct spawn_volume *scratch;
    size_t scratch_count;
    struct strlist ro;

    char *workspace;  /* Outside. */
    char *mount_path; /* The same, inside. */
    bool borrowed;    /* The workspace is a directory of the user's own, not one that berth made. */
    bool writable_git;
};

void spawn_job_add_port(struct spawn_job *job, uint16_t port);
void spawn_job_add_scratch(struct spawn_job *job, const char *path, int64_t size_limit);
bool spawn_job_has_scratch(const struct spawn_job *job, const char *path);
void spawn_job_free(struct spawn_job *job);

json_t *spawn_job_encode(const struct spawn_job *job);
/* Fills a zeroed job, which the caller frees. False if a part that every job has is missing. */
bool spawn_job_decode(const json_t *json, struct spawn_job *job);

/* What a scratch volume may hold. Its files count as the sandbox's memory. At half the limit, one
 * that fills up gives ENOSPC, where a larger one would have the sandbox killed. */
static inline int64_t spawn_scratch_bytes(int64_t size_limit, int64_t memory_bytes)
{
    return memory_bytes > 0 && size_limit > memory_bytes / 2 ? memory_bytes / 2 : size_limit;
}

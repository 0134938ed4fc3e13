/* One part of a run of berth-bench. Start at parts.c, which lists them all.
 *
 * A part works in a process of its own, in a scratch directory that is its working directory.
 * Its parent clears up after it, so a fault or a wrong answer simply ends it. */
#pragma once

#include "bench/report.h"

struct sizes {
    size_t rounds; /* How often berth and its peers take turns. */
    size_t count;  /* Operations in a turn. */
    size_t alive;  /* How many sandboxes, claims or actors are held at once. */
};

struct bench {
    struct sizes sizes;
    char *berth; /* The program's path. */
    struct report report;
    const char *kubeconfig; /* Absolute; or NULL. */
};

void bench_starts(struct bench *bench);
void bench_warm_start(struct bench *bench);
void bench_idle_sandboxes(struct bench *bench);
void bench_sandbox_churn(struct bench *bench);
void bench_control_plane_churn(struct bench *bench);
void bench_holdings(struct bench *bench);
void bench_idle_actors(struct bench *bench);
void bench_games(struct bench *bench);
void bench_link(struct bench *bench);
void bench_proxy(struct bench *bench);
void bench_policy(struct bench *bench);
void bench_cluster_churn(struct bench *bench);
void bench_cluster_warm(struct bench *bench);

/* Runs a part in a new directory under `parent`, and returns its exit status once its processes
 * have ended and the directory is gone. After a success, *found is its report_encode. */
int bench_supervise(void (*run)(struct bench *bench), struct bench *bench, const char *parent,
                    json_t **found);

_Noreturn void bench_fail(const char *format, ...) PRINTF(1, 2);
/* The same for a wrong command line. */
_Noreturn void bench_refuse(const char *format, ...) PRINTF(1, 2);
/* Rewrites the line that says what is going on, if stderr is a terminal. */
void bench_progress(const char *format, ...) PRINTF(1, 2);
void bench_progress_end(void);

void bench_write_file(const char *path, const char *text);

double bench_seconds(void); /* By a clock that never jumps. */
/* Between turns, so that no contender pays for what the one before is still clearing up. */
void bench_pause(void);

/* berth-bench start: how soon a sandbox answers, and what an idle one weighs. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/command.h"
#include "bench/crowd.h"
#include "bench/subject.h"

#define IDLE_SCRIPT "echo ready; exec cat"

enum {
    MS = 1000,
    MIB = 1 << 20,
    MOST_IDLE_SRT = 10, /* It is too heavy to hold hundreds of. */
    PROCESSES_EACH = 2, /* Of a sandbox, at least: bwrap and the first process. */
};

/* Or NULL. The caller frees it. */
static char *find_srt(struct report *report)
{
    AUTO(mem_free) char *pinned = command_source("node_modules/.bin/srt");
    char *srt = access(pinned, X_OK) == 0 ? pinned : "srt";
    return command_try_peer(report, "srt", (char *[]){srt, "true", NULL}) ? mem_strdup(srt) : NULL;
}

static void acquire_and_call(void *group, struct caller *caller, size_t number)
{
    AUTO(claim_grant_free) struct claim_grant grant = caller_acquire(caller, group, number);
    caller_bash(caller, &grant, number);
}

static double time_first_result(struct caller *caller, size_t number)
{
    double began = bench_seconds();
    acquire_and_call("cold", caller, number);
    double seconds = bench_seconds() - began;
    caller_release(caller, "cold", number);
    return seconds;
}

/* One turn of a program. */
static void time_program(struct series *series, char *const *argv, size_t count)
{
    bench_pause();
    for (size_t i = 0; i < count; i++)
        series_add(series, command_time(argv) * MS);
}

static struct comparison compare_with_bwrap(const char *id, double most)
{
    return (struct comparison){.id = id,
                               .unit = "ms",
                               .kind = TARGET_RATIO_AT_MOST,
                               .target = most,
                               .berth.name = "berth",
                               .peers = {{.name = "bwrap"}, {.name = "srt"}}};
}

static void measure_cold_start(struct bench *bench, struct caller *caller)
{
    const struct sizes *sizes = &bench->sizes;
    struct comparison cold = compare_with_bwrap("cold-start", 3);
    for (size_t round = 1; round <= sizes->rounds; round++) {
        bench_progress("Starting sandboxes: round %zu of %zu", round, sizes->rounds);
        bench_pause();
        for (size_t i = 0; i < sizes->count; i++)
            series_add(&cold.berth, time_first_result(caller, round * sizes->count + i) * MS);
        time_program(&cold.peers[0], (char *[]){BARE_BWRAP, "true", NULL}, sizes->count);
    }
    report_add(&bench->report, &cold, "Cold acquire to first Bash result, service running");
}

static void measure_run(struct bench *bench)
{
    const struct sizes *sizes = &bench->sizes;
    struct comparison run = compare_with_bwrap("run", 5);
    AUTO(mem_free) char *srt = find_srt(&bench->report);
    for (size_t round = 1; round <= sizes->rounds; round++) {
        bench_progress("Running commands: round %zu of %zu", round, sizes->rounds);
        time_program(&run.berth, (char *[]){bench->berth, "run", "--", "true", NULL}, sizes->count);
        time_program(&run.peers[0], (char *[]){BARE_BWRAP, "true", NULL}, sizes->count);
        if (srt != NULL)
            time_program(&run.peers[1], (char *[]){srt, "true", NULL}, 1);
    }
    report_add(&bench->report, &run, "`berth run -- true`, whole process, service running");
}

void bench_starts(struct bench *bench)
{
    struct subject subject = subject_start_real(bench);
    AUTO(caller_close) struct caller *caller = caller_open(subject.address);
    time_first_result(caller, 0); /* Loads the programs from disk. */
    if (report_wants(&bench->report, "cold-start"))
        measure_cold_start(bench, caller);
    if (report_wants(&bench->report, "run"))
        measure_run(bench);
    subject_stop(&subject);
}

static double weigh_sandboxes(const struct subject *subject, size_t count)
{
    struct memory before = subject_memory(subject);
    crowd_run(subject->address, count, acquire_and_call, "idle");
    struct memory after = subject_memory(subject);
    if (after.processes < before.processes + PROCESSES_EACH * count)
        bench_fail("%zu sandboxes are alive, but the service has only %zu processes", count,
                   after.processes);
    return (after.bytes - before.bytes) / (double)count;
}

/* The program must run IDLE_SCRIPT, and so stay until its input ends. */
static double weigh_peers(char *const *argv, size_t count)
{
    int input[2];
    if (pipe2(input, O_CLOEXEC) < 0)
        bench_fail("make a pipe: %s", strerror(errno));
    AUTO(mem_free) pid_t *pids = mem_array(count, sizeof *pids);
    for (size_t i = 0; i < count; i++)
        pids[i] = command_start(argv, input[0]);
    struct memory memory = memory_below(getpid());

    close(input[0]);
    close(input[1]);
    for (size_t i = 0; i < count; i++) {
        if (command_wait(pids[i]) != 0)
            bench_fail("an idle %s failed", argv[0]);
    }
    return memory.bytes / (double)count;
}

void bench_idle_sandboxes(struct bench *bench)
{
    AUTO(mem_free) char *srt = find_srt(&bench->report);
    struct subject subject = subject_start_real(bench);
    size_t alive = bench->sizes.alive;
    struct comparison idle = {
        .id = "idle-sandbox",
        .unit = "MiB",
        .kind = TARGET_AT_MOST,
        .target = 2,
        .berth.name = "berth",
        .peers = {{.name = "bwrap"}, {.name = "srt"}},
    };
    bench_progress("Holding %zu idle sandboxes", alive);
    series_add(&idle.berth, weigh_sandboxes(&subject, alive) / MIB);
    subject_stop(&subject);

    bench_progress("Holding idle peers");
    char *const bwrap[] = {BARE_BWRAP, "sh", "-c", IDLE_SCRIPT, NULL};
    series_add(&idle.peers[0], weigh_peers(bwrap, alive) / MIB);
    if (srt != NULL) {
        size_t count = alive < MOST_IDLE_SRT ? alive : MOST_IDLE_SRT;
        series_add(&idle.peers[1],
                   weigh_peers((char *[]){srt, "-c", IDLE_SCRIPT, NULL}, count) / MIB);
        report_note(&bench->report, "srt's memory is measured with %zu alive", count);
    }
    report_add(&bench->report, &idle, "Memory of an idle sandbox, %zu alive", alive);
}

/* berth-bench proxy: tunnels beside squid, and interception beside nginx. berth's client runs in a
 * real sandbox of a real service, so each request is redacted and audited as any other is. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/bench.h"
#include "bench/command.h"
#include "bench/memory.h"
#include "bench/rivals.h"
#include "bench/traffic.h"
#include "runtime/base/fd.h"
#include "runtime/io/socket.h"

#define SECRET_VARIABLE "BENCH_SECRET"

enum {
    SMALL_BYTES = 1024,
    BULK_BYTES_A_COUNT = 10000,
};

struct course {
    struct bench *bench;
    char *self, *origin;
    pid_t service;
};

struct contest {
    const char *id, *title, *rival_name;
    struct rival rival;
    bool intercepted;
    double target;
};

struct work {
    size_t size, requests, connections;
    double amount; /* In the row's unit. */
};

/* The wall's row and the processor's, for one kind of work. */
struct rows {
    struct comparison wall, processor;
};

static pid_t start_origin(struct course *course)
{
    struct berth_error err = {0};
    AUTO(endpoint_free) struct endpoint bound = {0};
    AUTO(fd_close) int fd = socket_listen(&(struct endpoint){.host = "127.0.0.1"}, &err);
    if (fd < 0 || socket_local_endpoint(fd, &bound, &err) < 0)
        bench_fail("%s", err.message);
    course->origin = endpoint_format(&bound);
    return command_start((char *[]){course->self, ORIGIN_COMMAND, NULL}, fd);
}

/* Takes `argv`, and adds the load to it. Returns the load's seconds. */
static double run_load(const struct course *course, struct strlist *argv, const char *address,
                       const char *demand, const struct work *work)
{
    strlist_add(argv, course->self);
    strlist_add(argv, LOAD_COMMAND);
    strlist_add(argv, address);
    strlist_add(argv, demand);
    strlist_addf(argv, "%zu", work->size);
    strlist_addf(argv, "%zu", work->requests);
    strlist_addf(argv, "%zu", work->connections);
    AUTO(mem_free) char *output = command_output(argv->items);
    strlist_free(argv);
    double seconds = strtod(output, NULL);
    if (!(seconds > 0))
        bench_fail("the load printed no figure, but: %s", output);
    return seconds;
}

static double through_berth(const struct course *course, const struct contest *contest,
                            const struct work *work)
{
    struct strlist argv = {0};
    strlist_add(&argv, course->bench->berth);
    strlist_add(&argv, "run");
    strlist_addf(&argv, "--ro=%.*s", (int)(strrchr(course->self, '/') - course->self),
                 course->self);
    if (contest->intercepted)
        strlist_addf(&argv, "--secret=%s=env:" SECRET_VARIABLE, course->origin);
    else
        strlist_addf(&argv, "--allow=%s", course->origin);
    return run_load(course, &argv, course->origin,
                    contest->intercepted ? LOAD_REDACTED : LOAD_PLAIN, work);
}

static double through_rival(const struct course *course, const struct contest *contest,
                            const struct work *work)
{
    struct strlist argv = {0};
    strlist_add(&argv, "env");
    strlist_add(&argv, "SSL_CERT_FILE=" TRAFFIC_CA);
    if (contest->intercepted)
        return run_load(course, &argv, contest->rival.address, LOAD_INJECTED, work);
    strlist_addf(&argv, "HTTPS_PROXY=%s", contest->rival.address);
    return run_load(course, &argv, course->origin, LOAD_PLAIN, work);
}

static void take_turns(const struct course *course, const struct contest *contest,
                       const struct work *work, struct rows *rows)
{
    double before = processor_seconds(course->service);
    series_add(&rows->wall.berth, work->amount / through_berth(course, contest, work));
    series_add(&rows->processor.berth,
               work->amount / (processor_seconds(course->service) - before));
    pid_t rival = contest->rival.pid;
    if (rival == 0)
        return;
    before = processor_seconds(rival);
    series_add(&rows->wall.peers[0], work->amount / through_rival(course, contest, work));
    series_add(&rows->processor.peers[0], work->amount / (processor_seconds(rival) - before));
}

static void measure(const struct course *course, const struct contest *contest, bool bulk)
{
    const struct sizes *sizes = &course->bench->sizes;
    size_t bytes = sizes->count * BULK_BYTES_A_COUNT;
    const struct work work =
        bulk ? (struct work){bytes, 1, 1, (double)bytes / 1e6}
             : (struct work){SMALL_BYTES, sizes->count, sizes->alive, (double)sizes->count};
    const char *kind = bulk ? "bulk" : "requests";
    AUTO(mem_free) char *wall_id = mem_format("%s-%s", contest->id, kind);
    AUTO(mem_free) char *processor_id = mem_format("%s-processor", wall_id);
    struct report *report = &course->bench->report;
    if (!report_wants(report, wall_id) && !report_wants(report, processor_id))
        return;
    struct rows rows = {.wall = {.id = wall_id,
                                 .unit = bulk ? "MB a second" : "requests a second",
                                 .kind = TARGET_RATIO_AT_LEAST,
                                 .target = contest->target,
                                 .berth.name = "berth",
                                 .peers = {{.name = contest->rival_name}}}};
    rows.processor = rows.wall;
    rows.processor.id = processor_id;
    for (size_t round = 1; round <= sizes->rounds; round++) {
        bench_progress("%s, %s: round %zu of %zu", contest->title, kind, round, sizes->rounds);
        take_turns(course, contest, &work, &rows);
    }
    report_add(report, &rows.wall, "%s: %s", contest->title, kind);
    report_add(report, &rows.processor, "%s: %s, by the proxy's processor time", contest->title,
               kind);
}

static void set_environment(void)
{
    const char *given = getenv("PATH");
    AUTO(mem_free) char *path = mem_format("%s:/usr/sbin", given != NULL ? given : "/usr/bin");
    AUTO(mem_free) char *here = get_current_dir_name();
    AUTO(mem_free) char *state = mem_format("%s/state", here);
    setenv("PATH", path, true);
    setenv("BERTH_STATE", state, true);
    setenv(SECRET_VARIABLE, TRAFFIC_SECRET, true);
    unsetenv("HTTPS_PROXY");
}

void bench_proxy(struct bench *bench)
{
    set_environment();
    traffic_certify();
    struct course course = {bench, .self = realpath("/proc/self/exe", NULL)};
    pid_t origin = start_origin(&course);
    course.service = command_start((char *[]){bench->berth, "serve", "--allow-private",
                                              "127.0.0.1/32", "--upstream-ca", TRAFFIC_CA, NULL},
                                   -1);
    struct contest contests[] = {
        {"tunnel", "CONNECT tunnel", "squid", rival_start_squid(&bench->report), false, 1},
        {"intercept", "TLS interception with a credential", "nginx",
         rival_start_nginx(&bench->report, course.origin), true, 0.8},
    };
    for (size_t i = 0; i < COUNT(contests); i++) {
        measure(&course, &contests[i], false);
        measure(&course, &contests[i], true);
        rival_stop(&contests[i].rival);
    }
    command_time((char *[]){bench->berth, "stop", NULL});
    kill(origin, SIGTERM);
    command_wait(origin);
    free(course.self);
    free(course.origin);
}

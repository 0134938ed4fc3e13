#include "bench/hollow.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/operator/operator.h"
#include "actors/service/service.h"
#include "bench/bench.h"
#include "runtime/base/fd.h"

static int check(const struct sandbox_class *class UNUSED, struct conditions *notes UNUSED,
                 struct berth_error *err UNUSED)
{
    return 0;
}

static void launch(void *state UNUSED, struct launcher_sandbox *sandbox)
{
    AUTO(addresses_free) struct addresses addresses = {0};
    for (size_t i = 0; i < sandbox->class->port_count; i++)
        addresses_add(&addresses, sandbox->class->ports[i].name, "unix:/nonexistent");
    launcher_sandbox_ready(sandbox, &addresses, NULL, NULL);
}

static void destroy(void *state UNUSED, struct launcher_sandbox *sandbox)
{
    launcher_sandbox_ended(sandbox, NULL);
}

static const struct launcher hollow_launcher = {
    .name = "hollow",
    .summary = "Starts nothing",
    .caps = LAUNCHER_CAP_CONFINES_NETWORK | LAUNCHER_CAP_LIMITS_RESOURCES | LAUNCHER_CAP_RESUMES |
            LAUNCHER_CAP_LETS_GO,
    .check = check,
    .launch = launch,
    .destroy = destroy,
};

static const struct launcher *const launchers[] = {&hollow_launcher, NULL};

static const char *prepare(void)
{
    const char *state_dir = getenv("BERTH_STATE");
    if (state_dir == NULL || (mkdir(state_dir, 0700) < 0 && errno != EEXIST))
        bench_fail("cannot make the directory that BERTH_STATE names");
    signal(SIGPIPE, SIG_IGN);
    return state_dir;
}

static int run(struct actor_system *system)
{
    puts("ready");
    /* Nobody reads past that line, and an operator's audit log would follow it. */
    fflush(stdout);
    AUTO(fd_close) int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(sink, STDOUT_FILENO);
    return actor_system_wait(system);
}

int hollow_serve(const char *program_dir)
{
    const struct service_options options = {
        .env = {.state_dir = prepare(), .program_dir = program_dir},
        .launchers = launchers,
    };
    struct berth_error err = {0};
    struct service *service = service_start(&options, &err);
    if (service == NULL)
        bench_fail("%s", err.message);
    int status = run(service_system(service));
    service_stop(service);
    return status;
}

int hollow_operate(const char *program_dir, const char *namespace)
{
    const char *state_dir = prepare();
    struct berth_error err = {0};
    struct kube_cluster *cluster =
        kube_cluster_open(&(struct kube_cluster_options){.namespace = namespace}, &err);
    const struct operator_options options = {
        .state_dir = state_dir,
        .program_dir = program_dir,
        .cluster = cluster,
        .watch_namespace = namespace,
        .content_root = state_dir,
        .name = "bench",
        .link = {.host = "127.0.0.1"},
        .lease_ms = OPERATOR_LEASE_MS,
        .launchers = launchers,
    };
    struct replica *replica = cluster != NULL ? operator_start(&options, &err) : NULL;
    if (replica == NULL)
        bench_fail("%s", err.message);
    int status = run(operator_system(replica));
    operator_stop(replica);
    kube_cluster_close(cluster);
    return status;
}

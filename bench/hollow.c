#include "bench/hollow.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "actors/service/service.h"
#include "bench/bench.h"

static int check(const struct sandbox_class *class UNUSED, struct conditions *notes UNUSED,
                 struct berth_error *err UNUSED)
{
    return 0;
}

static void launch(void *state UNUSED, struct berth_sandbox *sandbox)
{
    AUTO(addresses_free) struct addresses addresses = {0};
    for (size_t i = 0; i < sandbox->class->port_count; i++)
        addresses_add(&addresses, sandbox->class->ports[i].name, "unix:/nonexistent");
    berth_sandbox_ready(sandbox, &addresses, NULL, NULL);
}

static void destroy(void *state UNUSED, struct berth_sandbox *sandbox)
{
    berth_sandbox_ended(sandbox, NULL);
}

static const struct berth_launcher hollow_launcher = {
    .name = "hollow",
    .summary = "Starts nothing",
    .caps = BERTH_CAP_CONFINES_NETWORK | BERTH_CAP_LIMITS_RESOURCES | BERTH_CAP_RESUMES,
    .check = check,
    .launch = launch,
    .destroy = destroy,
};

int hollow_serve(const char *program_dir)
{
    const struct service_options options = {
        .env = {.state_dir = getenv("BERTH_STATE"), .program_dir = program_dir},
        .launchers = (const struct berth_launcher *const[]){&hollow_launcher, NULL},
    };
    if (options.env.state_dir == NULL ||
        (mkdir(options.env.state_dir, 0700) < 0 && errno != EEXIST))
        bench_fail("cannot make the directory that BERTH_STATE names");
    signal(SIGPIPE, SIG_IGN);

    struct berth_error err = {0};
    struct service *service = service_start(&options, &err);
    if (service == NULL)
        bench_fail("%s", err.message);
    puts("ready");
    fflush(stdout);
    int status = actor_system_wait(service_system(service));
    service_stop(service);
    return status;
}

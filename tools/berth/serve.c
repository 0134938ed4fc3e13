/* berth serve */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "actors/service/files.h"
#include "actors/service/service.h"
#include "tools/berth/background.h"
#include "tools/berth/commands.h"
#include "tools/berth/listen.h"
#include "tools/berth/output.h"
#include "tools/berth/places.h"
#include "tools/berth/resource_files.h"

// clang-format off
static const struct flag background_flag = {"background",
    .help = "Return once it is ready, and log to " SERVICE_LOG};
// clang-format on

/* What the command line asks for, read and checked before anything is changed. */
struct setup {
    char *state_dir, *program_dir;
    struct listen_options listen;
    json_t *resources;
};

static int setup_read(const struct args *args, struct setup *setup, struct berth_error *err)
{
    if (listen_options_parse(args, &setup->listen, err) < 0)
        return -1;
    if (args_has(args, &filename_flag)) {
        setup->resources = resource_files_load(args_list(args, &filename_flag), NULL, err);
        if (setup->resources == NULL)
            return -1;
    }
    setup->program_dir = places_program_dir(err);
    setup->state_dir = setup->program_dir != NULL ? places_state_dir(err) : NULL;
    return setup->state_dir != NULL ? 0 : -1;
}

static void setup_free(struct setup *setup)
{
    mem_free(&setup->state_dir);
    mem_free(&setup->program_dir);
    listen_options_free(&setup->listen);
    json_drop(&setup->resources);
}

/* Signals. They are blocked in every thread, and one thread of their own waits for them. */

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* Not nohup. */
        sigaddset(&signals, SIGHUP);
    return signals;
}

static void prepare_process(void)
{
    sigset_t signals = stop_signals();
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    limit_raise(RLIMIT_NOFILE);
}

static void *await_signal(void *system)
{
    sigset_t signals = stop_signals();
    int number;
    sigwait(&signals, &number);
    actor_system_quit(system, EXIT_SUCCESS);
    return NULL;
}

static int run_until_stopped(struct actor_system *system, struct berth_error *err)
{
    pthread_t waiter;
    errno = pthread_create(&waiter, NULL, await_signal, system);
    if (errno != 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot start a thread");
    int status = actor_system_wait(system);
    pthread_kill(waiter, SIGINT);
    pthread_join(waiter, NULL);
    return status;
}

/* Serving. */

static json_t *news_of(const struct service *service)
{
    return json_pack("{s:s*, s:b}", "url", service_url(service), "exposed",
                     service_is_exposed(service));
}

static int announce(const struct setup *setup, const json_t *news, struct berth_error *err)
{
    const char *url = json_get_text(news, "url");
    if (json_get_bool(news, "exposed", false))
        listen_warn_exposed(url);
    output_line("listening on unix:%s/" SERVICE_API_SOCKET, setup->state_dir);
    if (url != NULL)
        output_line("listening on %s", url);
    return output_flush(err);
}

/* `background` is NULL in the foreground. */
static int serve(const struct setup *setup, struct background *background, struct berth_error *err)
{
    struct service_options options = {
        .env = {.state_dir = setup->state_dir, .program_dir = setup->program_dir},
        .launchers = launcher_registry,
        .listen = setup->listen.wanted ? &setup->listen.endpoint : NULL,
        .tls = setup->listen.tls,
        .resources = setup->resources,
        .system = {.log = background != NULL ? background_log : NULL, .log_context = background},
        .lock_until_exit = true,
    };
    prepare_process();
    struct service *service = service_start(&options, err);
    AUTO(json_drop) json_t *news = service != NULL ? news_of(service) : NULL;
    if (background != NULL)
        background_report(background, news, err);
    if (service == NULL)
        return background != NULL ? EXIT_FAILURE : -1; /* Its starter shows the error. */

    int status = background != NULL ? 0 : announce(setup, news, err);
    if (status == 0)
        status = run_until_stopped(service_system(service), err);
    service_stop(service);
    return status;
}

static int run(const struct args *args, struct berth_error *err)
{
    umask(022);
    AUTO(setup_free) struct setup setup = {0};
    if (setup_read(args, &setup, err) < 0)
        return -1;
    if (!args_has(args, &background_flag))
        return serve(&setup, NULL, err);

    AUTO(background_free) struct background background = {0};
    AUTO(json_drop) json_t *news = NULL;
    enum background_side side = background_fork(&background, setup.state_dir, &news, err);
    if (side == BACKGROUND_FAILED)
        return -1;
    return side == BACKGROUND_CHILD ? serve(&setup, &background, err) : announce(&setup, news, err);
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Run the service",
    .description = "Other commands start the service when they need it. Run it yourself to serve\n"
                   "other machines, or under a supervisor. It prints where it listens once it is\n"
                   "ready, and ends on SIGTERM, SIGINT or `berth stop`.\n",
    .examples = "berth serve -f resources/\n"
                "berth serve --listen :8443 --tls-cert cert.pem --tls-key key.pem\n",
    .flags = (const struct flag *const[]){&filename_flag, LISTEN_FLAGS, &background_flag, NULL},
    .run = run,
};

/* Opening and closing a service inside a program. */
#include "tools/library/service.h"

#include <dlfcn.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "actors/host/fleet.h"
#include "actors/service/files.h"
#include "actors/service/state_dir.h"
#include "proto/reasons.h"
#include "tools/library/claim.h"
#include "tools/library/sandbox.h"

/* Its real path, if the helpers are there. */
static char *try_program_dir(const char *path)
{
    AUTO(mem_free) char *program = mem_format("%s/" SERVICE_PROGRAM, path);
    return access(program, X_OK) == 0 ? realpath(path, NULL) : NULL;
}

static char *own_directory(void)
{
    static const char anchor = 0;
    Dl_info info;
    AUTO(mem_free) char *file = dladdr(&anchor, &info) != 0 ? realpath(info.dli_fname, NULL) : NULL;
    return mem_strdup(file != NULL ? dirname(file) : "/");
}

static char *find_program_dir(const char *given, struct berth_error *err)
{
    AUTO(mem_free) char *own = own_directory();
    AUTO(mem_free) char *installed = mem_format("%s/" PROGRAMS_FROM_LIBRARY, own);
    AUTO(mem_free) char *built = mem_format("%s/../bin", own);
    char *found = try_program_dir(given != NULL ? given : installed);
    if (found == NULL && given == NULL)
        found = try_program_dir(built);
    if (found == NULL)
        berth_fail(err, BERTH_REASON_NOT_FOUND,
                   "there is no " SERVICE_PROGRAM
                   " in %s; install berth's programs, or set program_dir to where they are",
                   given != NULL ? given : installed);
    return found;
}

static int32_t priority_of(void *context, const struct claim_record *record)
{
    const struct berth_service *service = context;
    const struct claim_spec *spec = &record->spec;
    const struct berth_claim claim = {
        record->name, .key = {record->namespace, spec->runtime, spec->session, spec->handle}};
    return service->options.priority(service->options.context, &claim);
}

static int prepare(struct berth_service *service, const struct berth_service_options *given,
                   struct berth_error *err)
{
    struct berth_service_options *options = &service->options;
    if (SIZED_READ(options, given, berth_service_options, context, err) < 0 ||
        system_check_threads(options->threads, err) < 0 || adapters_make(service, err) < 0)
        return -1;
    if (options->state_dir == NULL || options->state_dir[0] == '\0')
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "set state_dir to a directory for berth alone");
    service->program_dir = find_program_dir(options->program_dir, err);
    if (service->program_dir == NULL)
        return -1;
    service->state_dir = state_dir_prepare(options->state_dir, "state_dir", err);
    return service->state_dir != NULL ? 0 : -1;
}

static int start(struct berth_service *service, struct berth_error *err)
{
    const struct berth_service_options *given = &service->options;
    const struct service_options options = {
        .env = {service->state_dir, service->program_dir, .context = service,
                .fleet = service->fleet},
        .launchers = fleet_launchers(service->fleet),
        .ranking = {given->priority != NULL ? priority_of : NULL, service},
        .hosted = true,
        .reads_environment = true,
        .system = {(unsigned)given->threads, given->log, given->context},
    };
    AUTO(signals_restore) sigset_t before = signals_hold();
    service->inner = service_start(&options, err);
    if (service->inner == NULL)
        return -1;
    service->system.inner = service_system(service->inner);
    service->desk = desk_spawn(service->system.inner);
    return 0;
}

static void service_free(struct berth_service *service)
{
    service_stop(service->inner);
    adapters_free(service);
    pthread_mutex_destroy(&service->warden.reporting);
    pthread_mutex_destroy(&service->system.naming);
    free(service->state_dir);
    free(service->program_dir);
    free(service);
}

struct berth_service *berth_service_open(const struct berth_service_options *options,
                                         struct berth_error **err)
{
    struct berth_error cause = {0};
    struct berth_service *service = mem_zalloc(sizeof *service);
    service->system.of_service = true;
    pthread_mutex_init(&service->system.naming, NULL);
    pthread_mutex_init(&service->warden.reporting, NULL);
    if (prepare(service, options, &cause) < 0 || start(service, &cause) < 0) {
        service_free(service);
        library_fail(err, &cause);
        return NULL;
    }

    for (size_t i = 0; i < service->adapter_count; i++) {
        const struct berth_launcher *launcher = &service->adapters[i].given;
        if (launcher->open != NULL)
            launcher->open(launcher->context, service);
    }
    service->stage = HOSTING_OPEN;
    warden_catch_up(service);
    return service;
}

int berth_service_close(struct berth_service *service, struct berth_error **err)
{
    struct berth_error cause = {0};
    if (service == NULL)
        return 0;
    if (system_check_outside(&service->system, __func__, &cause) < 0)
        return library_fail(err, &cause);

    /* The program's actors stop last, since its launchers may need them. */
    service->stage = HOSTING_CLOSING;
    actor_system_end(service->system.inner, service->desk);
    warden_catch_up(service);
    service_free(service);
    return 0;
}

struct berth_system *berth_service_system(struct berth_service *service)
{
    return &service->system;
}

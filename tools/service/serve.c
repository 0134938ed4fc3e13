/* berth serve */
#include <stdlib.h>
#include <sys/stat.h>

#include "actors/proxy/resolver.h"
#include "actors/service/files.h"
#include "actors/service/service.h"
#include "runtime/base/fd.h"
#include "tools/berth/autostart.h"
#include "tools/berth/egress_flags.h"
#include "tools/berth/join.h"
#include "tools/berth/listen.h"
#include "tools/berth/output.h"
#include "tools/berth/places.h"
#include "tools/berth/resource_files.h"
#include "tools/berth/serve.h"
#include "tools/service/background.h"
#include "tools/service/commands.h"
#include "tools/service/jwks.h"
#include "tools/service/public.h"
#include "tools/service/signals.h"
#include "tools/service/systemd.h"

/* What the command line asks for, read and checked before anything is changed. */
struct setup {
    char *state_dir, *program_dir, *jwks;
    struct listen_options listen;
    struct egress_settings egress;
    struct fleet *fleet;
    json_t *resources;
    unsigned roles;
    bool allow_unconfined;
    struct join join;
    int systemd; /* A socket, or -1. */
};

static int roles_read(const struct args *args, unsigned *roles, struct berth_error *err)
{
    static const struct {
        const struct flag *flag;
        enum role role;
    } needs[] = {{&listen_flag, ROLE_API},
                 {&filename_flag, ROLE_RECONCILER},
                 {&allow_unconfined_flag, ROLE_RECONCILER},
                 {&public_url_flag, ROLE_RECONCILER},
                 {&public_ca_flag, ROLE_RECONCILER}};
    static const struct flag *const egress_flags[] = {EGRESS_FLAGS};

    *roles = ROLES_ALL;
    AUTO(mem_free) char *list = strlist_join(args_list(args, &roles_flag), ",");
    if (args_has(args, &roles_flag) && roles_parse(list, roles, err) < 0)
        return usage_fail(err, "--roles: %s", err->message);
    for (size_t i = 0; i < COUNT(needs); i++)
        if (args_has(args, needs[i].flag) && !roles_have(*roles, needs[i].role))
            return usage_fail(err, "--%s is for the process that has the role %s",
                              needs[i].flag->name, role_name(needs[i].role));
    for (size_t i = 0; i < COUNT(egress_flags); i++)
        if (args_has(args, egress_flags[i]) && !roles_have(*roles, ROLE_RECONCILER) &&
            !roles_have(*roles, ROLE_PROXY))
            return usage_fail(err, "--%s is for the process that has the role reconciler or proxy",
                              egress_flags[i]->name);
    return 0;
}

static int setup_read(const struct args *args, struct setup *setup, struct berth_error *err)
{
    if (args_has(args, &systemd_flag) && args_has(args, &background_flag))
        return usage_fail(err, "--systemd stays in the foreground, so leave out --background");
    if (args_has(args, &systemd_flag) && (setup->systemd = systemd_begin(err)) < 0)
        return -1;
    if (roles_read(args, &setup->roles, err) < 0 ||
        join_options_parse(args, &setup->join, err) < 0 ||
        listen_options_parse(args, &setup->listen, err) < 0 ||
        egress_flags_parse(args, &setup->egress, err) < 0 ||
        jwks_option_parse(args, &setup->jwks, err) < 0 ||
        (setup->fleet = public_fleet_new(args, err)) == NULL)
        return -1;
    if (args_has(args, &filename_flag)) {
        setup->resources = resource_files_load(args_list(args, &filename_flag), NULL, err);
        if (setup->resources == NULL)
            return -1;
    }
    setup->allow_unconfined = args_has(args, &allow_unconfined_flag);
    setup->program_dir = places_program_dir(err);
    setup->state_dir = setup->program_dir != NULL ? places_state_dir(err) : NULL;
    return setup->state_dir != NULL ? 0 : -1;
}

static void setup_free(struct setup *setup)
{
    mem_free(&setup->state_dir);
    mem_free(&setup->program_dir);
    mem_free(&setup->jwks);
    listen_options_free(&setup->listen);
    egress_settings_free(&setup->egress);
    fleet_free(&setup->fleet);
    json_drop(&setup->resources);
    join_free(&setup->join);
    fd_close(&setup->systemd);
}

static json_t *news_of(const struct service *service)
{
    return json_pack("{s:s*, s:o, s:b}", "url", service_url(service), "join",
                     json_text(service_join_url(service)), "exposed", service_is_exposed(service));
}

static int announce(const struct setup *setup, const json_t *news, struct berth_error *err)
{
    const char *url = json_get_text(news, "url");
    if (json_get_bool(news, "exposed", false))
        listen_warn_exposed(url);
    if (roles_have(setup->roles, ROLE_API))
        output_line("listening on unix:%s/" SERVICE_API_SOCKET, setup->state_dir);
    if (url != NULL)
        output_line("listening on %s", url);
    if (!roles_have(setup->roles, ROLE_RECONCILER))
        output_line("joining %s", json_get_text(news, "join"));
    else if (setup->roles != ROLES_ALL || setup->join.url != NULL)
        output_line("other roles join at %s", json_get_text(news, "join"));
    if (output_flush(err) < 0)
        return -1;
    return setup->systemd >= 0 ? systemd_ready(setup->systemd, err) : 0;
}

/* `background` is NULL in the foreground. */
static int serve(const struct setup *setup, struct background *background, struct berth_error *err)
{
    struct service_options options = {
        .env = {.state_dir = setup->state_dir,
                .program_dir = setup->program_dir,
                .allow_unconfined = setup->allow_unconfined,
                .fleet = setup->fleet},
        .launchers = fleet_launchers(setup->fleet),
        .roles = setup->roles,
        .join = setup->join,
        .listen = setup->listen.wanted ? &setup->listen.endpoint : NULL,
        .tls = setup->listen.tls,
        .jwks = setup->jwks,
        .egress = setup->egress,
        .reads_environment = getenv(AUTOSTART_VARIABLE) == NULL,
        .resources = setup->resources,
        .system = {.log = background != NULL ? background_log : NULL, .log_context = background},
        .lock_until_exit = true,
    };
    if (setup->roles == ROLE_BIT(ROLE_PROXY))
        resolver_widen_pool();
    signals_prepare();
    struct service *service = service_start(&options, err);
    AUTO(json_drop) json_t *news = service != NULL ? news_of(service) : NULL;
    if (background != NULL)
        background_report(background, news, err);
    if (service == NULL)
        return background != NULL ? EXIT_FAILURE : -1; /* Its starter shows the error. */

    int status = background != NULL ? 0 : announce(setup, news, err);
    if (status == 0)
        status = signals_wait(service_system(service), err);
    service_stop(service);
    return status;
}

int serve_run(const struct args *args, struct berth_error *err)
{
    umask(022);
    AUTO(setup_free) struct setup setup = {.systemd = -1};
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

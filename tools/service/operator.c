/* berth operator */
#include "actors/operator/operator.h"

#include <sys/stat.h>

#include "proto/duration.h"
#include "proto/names.h"
#include "tools/berth/egress_flags.h"
#include "tools/berth/listen.h"
#include "tools/berth/operator.h"
#include "tools/berth/output.h"
#include "tools/berth/places.h"
#include "tools/service/commands.h"
#include "tools/service/jwks.h"
#include "tools/service/signals.h"
#include "tools/service/whereabouts.h"

#define POD_LISTEN ":8080"

enum {
    LONGEST_SECONDS = 3600
};

/* What the command line asks for, read and checked before anything is sent. */
struct setup {
    struct kube_cluster *cluster;
    const char *watch_namespace;
    int64_t lease_ms;
    struct whereabouts where;
    char *program_dir, *jwks;
    struct listen_options listen;
    struct egress_settings egress;
};

/* Leaves *ms as it is if the flag is not given. */
static int seconds_read(const struct args *args, const struct flag *flag, int64_t *ms,
                        struct berth_error *err)
{
    const char *text = args_text(args, flag, NULL);
    if (text != NULL && (!duration_parse(text, ms) || *ms % 1000 != 0 || *ms < 1000 ||
                         *ms / 1000 > LONGEST_SECONDS))
        return usage_fail(err, "--%s takes whole seconds from 1s to 1h, not \"%s\"", flag->name,
                          text);
    return 0;
}

static int cluster_read(const struct args *args, struct setup *setup, struct berth_error *err)
{
    struct kube_cluster_options options = {
        .kubeconfig = args_text(args, &kubeconfig_flag, NULL),
        .context = args_text(args, &context_flag, NULL),
        .namespace = args_text(args, &own_namespace_flag, NULL),
    };
    setup->watch_namespace = args_text(args, &watch_namespace_flag, NULL);
    if (setup->watch_namespace != NULL && !name_is_dns_label(setup->watch_namespace))
        return usage_fail(err, "--watch-namespace takes the name of one namespace, not \"%s\"",
                          setup->watch_namespace);
    if (seconds_read(args, &watch_timeout_flag, &options.watch_ms, err) < 0 ||
        seconds_read(args, &lease_duration_flag, &setup->lease_ms, err) < 0)
        return -1;
    setup->cluster = kube_cluster_open(&options, err);
    return setup->cluster != NULL ? 0 : -1;
}

static int setup_read(const struct args *args, struct setup *setup, struct berth_error *err)
{
    if (egress_flags_parse(args, &setup->egress, err) < 0 || cluster_read(args, setup, err) < 0)
        return -1;
    const char *usual = kube_cluster_is_around_us(setup->cluster) ? POD_LISTEN : NULL;
    if (listen_options_parse_or(args, usual, &setup->listen, err) < 0 ||
        jwks_option_parse(args, &setup->jwks, err) < 0 ||
        whereabouts_find(args, setup->cluster, &setup->where, err) < 0)
        return -1;
    setup->program_dir = places_program_dir(err);
    return setup->program_dir != NULL ? 0 : -1;
}

static void setup_free(struct setup *setup)
{
    whereabouts_free(&setup->where);
    mem_free(&setup->program_dir);
    mem_free(&setup->jwks);
    listen_options_free(&setup->listen);
    egress_settings_free(&setup->egress);
    kube_cluster_close(setup->cluster);
}

static int announce(const struct service_sockets *sockets, struct berth_error *err)
{
    if (sockets->exposed)
        listen_warn_exposed(sockets->url);
    output_line("listening on unix:%s", sockets->api_path);
    if (sockets->url != NULL)
        output_line("listening on %s", sockets->url);
    return output_flush(err);
}

int operator_run(const struct args *args, struct berth_error *err)
{
    umask(022);
    AUTO(setup_free) struct setup setup = {.lease_ms = OPERATOR_LEASE_MS};
    if (setup_read(args, &setup, err) < 0)
        return -1;
    const struct operator_options options = {
        .state_dir = setup.where.state_dir,
        .program_dir = setup.program_dir,
        .cluster = setup.cluster,
        .watch_namespace = setup.watch_namespace,
        .content_root = setup.where.content_root,
        .listen = setup.listen.wanted ? &setup.listen.endpoint : NULL,
        .tls = setup.listen.tls,
        .jwks = setup.jwks,
        .egress = setup.egress,
        .name = setup.where.name,
        .link = setup.where.link,
        .lease_ms = setup.lease_ms,
        .agent_name = args_text(args, &agent_name_flag, NULL),
        .proxy_image = args_text(args, &proxy_image_flag, NULL),
        .proxy_link = setup.where.proxy_link,
    };
    signals_prepare();
    struct replica *replica = operator_start(&options, err);
    if (replica == NULL)
        return -1;
    int status = announce(operator_sockets(replica), err);
    if (status == 0)
        status = signals_wait(operator_system(replica), err);
    operator_stop(replica);
    return status;
}

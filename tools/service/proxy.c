/* berth-service proxy: the child that a service keeps in the role proxy. */
#include <stdlib.h>

#include "actors/proxy/resolver.h"
#include "actors/service/proxy_role.h"
#include "actors/service/uplink.h"
#include "tools/berth/join.h"
#include "tools/service/commands.h"
#include "tools/service/signals.h"

const struct command proxy_command = {
    .name = "proxy",
    .summary = "Run the role proxy as the child of a service",
    .flags = (const struct flag *const[]){&join_flag, NULL},
};

int proxy_run(const struct args *args, struct berth_error *err)
{
    const struct link_options link = {.url = args_text(args, &join_flag, NULL)};
    if (link.url == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "a service runs this itself; you want `berth serve --roles proxy`");
    AUTO(mem_free) char *pass = proxy_child_begin(err);
    resolver_widen_pool();
    signals_prepare();
    struct actor_system *system = pass != NULL ? actor_system_new(NULL, err) : NULL;
    if (system == NULL)
        return -1;

    proxy_role_start(system, &(struct station_options){0});
    const struct uplink_options options = {ROLE_PROXY, role_name(ROLE_PROXY),
                                           .quits_if_refused = true};
    int status = uplink_join(system, uplink_spawn(system, &options), ROLE_PROXY, &link, pass, err);
    if (status == 0)
        status = signals_wait(system, err);
    actor_system_free(system);
    return status;
}

#include "actors/launcher/gvisor/gvisor.h"

#include "actors/launcher/bwrap/bwrap.h"
#include "actors/launcher/bwrap/program.h"
#include "actors/launcher/local/local.h"
#include "proto/reasons.h"

static int check(const struct launcher *launcher, const struct sandbox_class *class,
                 struct conditions *notes, struct berth_error *err)
{
    for (size_t i = 0; i < class->port_count; i++) {
        uint16_t port = class->ports[i].port;
        if (port == GVISOR_CHANNEL_PORT || port == GVISOR_SERVER_PORT)
            return berth_fail(err, BERTH_REASON_CLASS_REFUSED,
                              "the launcher gvisor keeps port %u for itself; choose another", port);
    }
    return bwrap_check(launcher, class, notes, err);
}

static void diagnose(UNUSED const struct launcher_env *env, launcher_check_fn *report,
                     void *context)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    const char *program = runsc_find(&err);
    if (program == NULL)
        berth_fail_context(&err, "only the launcher gvisor needs it");
    report(context, program != NULL ? LAUNCHER_CHECK_OK : LAUNCHER_CHECK_WARNING, "runsc",
           program != NULL ? program : err.message);
}

static void recover(const struct launcher_env *env)
{
    local_recover(&gvisor_launcher, env);
}

const struct launcher gvisor_launcher = {
    .name = "gvisor",
    .summary = "gVisor's kernel, inside all that bwrap gives",
    .tested = "for real",
    .caps = LAUNCHER_CAP_CONFINES_NETWORK | LAUNCHER_CAP_LIMITS_RESOURCES |
            LAUNCHER_CAP_FORWARDS_PORTS | LAUNCHER_CAP_BOOTSTRAPS | LAUNCHER_CAP_RESUMES |
            LAUNCHER_CAP_HOST_PATHS | LAUNCHER_CAP_LOGS | LAUNCHER_CAP_PROXIES |
            LAUNCHER_CAP_KEEPS_WARM,
    .runtime_class = "gvisor",
    .check_as = check,
    .diagnose = diagnose,
    .recover = recover,
    .open = local_open,
    .close = local_close,
    .launch = local_launch,
    .destroy = local_destroy,
};

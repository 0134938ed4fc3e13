/* The `none` launcher, which keeps a sandbox from neither files nor the network. Its state is NULL
 * unless the service allows that. */
#include "actors/launcher/kept/kept.h"
#include "actors/launcher/local/local.h"
#include "proto/reasons.h"

static int check(const struct launcher *launcher, const struct sandbox_class *class,
                 struct conditions *notes, struct berth_error *err)
{
    conditions_set(notes, "Confined", false, "LauncherNone",
                   "the sandbox can reach this machine's files, processes and network", 0);
    return kept_check(launcher, class, notes, err);
}

static void recover(const struct launcher_env *env)
{
    local_recover(&none_launcher, env);
}

static void *open_launcher(struct actor *self, const struct launcher_env *env)
{
    return env->allow_unconfined ? local_open(self, env) : NULL;
}

static void close_launcher(void *state)
{
    if (state != NULL)
        local_close(state);
}

static void launch(void *state, struct launcher_sandbox *sandbox)
{
    if (state != NULL) {
        local_launch(state, sandbox);
        return;
    }
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_CLASS_REFUSED,
               "the launcher none confines nothing, so it runs only under `berth serve "
               "--allow-unconfined`");
    launcher_sandbox_ended(sandbox, &err);
}

const struct launcher none_launcher = {
    .name = "none",
    .summary = "No isolation; only under `berth serve --allow-unconfined`",
    .tested = "for real",
    .caps = LAUNCHER_CAP_FORWARDS_PORTS | LAUNCHER_CAP_BOOTSTRAPS | LAUNCHER_CAP_RESUMES |
            LAUNCHER_CAP_HOST_PATHS | LAUNCHER_CAP_LOGS | LAUNCHER_CAP_KEEPS_WARM,
    .check_as = check,
    .recover = recover,
    .open = open_launcher,
    .close = close_launcher,
    .launch = launch,
    .destroy = local_destroy,
};

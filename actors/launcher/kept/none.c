/* The `none` launcher, which keeps a sandbox from neither files nor the network. Its state is NULL
 * unless the service allows that. */
#include "actors/launcher/kept/kept.h"
#include "actors/launcher/local/local.h"
#include "proto/reasons.h"

static const struct local_kind kind = {.name = "none"};

static int check(const struct sandbox_class *class, struct conditions *notes,
                 struct berth_error *err)
{
    conditions_set(notes, "Confined", false, "LauncherNone",
                   "the sandbox can reach this machine's files, processes and network", 0);
    return kept_check(&none_launcher, class, notes, err);
}

static void recover(const struct berth_launcher_env *env)
{
    local_recover(&kind, env);
}

static void *open_launcher(struct actor *self, const struct berth_launcher_env *env)
{
    return env->allow_unconfined ? local_open(&kind, self, env) : NULL;
}

static void close_launcher(void *state)
{
    if (state != NULL)
        local_close(state);
}

static void launch(void *state, struct berth_sandbox *sandbox)
{
    if (state != NULL) {
        local_launch(state, sandbox);
        return;
    }
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_CLASS_REFUSED,
               "the launcher none confines nothing, so it runs only under `berth serve "
               "--allow-unconfined`");
    berth_sandbox_ended(sandbox, &err);
}

const struct berth_launcher none_launcher = {
    .name = "none",
    .summary = "No isolation; only under `berth serve --allow-unconfined`",
    .tested = "for real",
    .caps = BERTH_CAP_FORWARDS_PORTS | BERTH_CAP_BOOTSTRAPS | BERTH_CAP_RESUMES |
            BERTH_CAP_HOST_PATHS | BERTH_CAP_LOGS,
    .check = check,
    .recover = recover,
    .open = open_launcher,
    .close = close_launcher,
    .launch = launch,
    .destroy = local_destroy,
};

#include "actors/launcher/bwrap/bwrap.h"

#include "actors/launcher/bwrap/program.h"
#include "actors/launcher/local/local.h"
#include "proto/names.h"
#include "proto/reasons.h"
#include "proto/spawn/job.h"

static void note_capped_scratch(const struct sandbox_class *class, struct conditions *notes)
{
    for (size_t i = 0; i < class->scratch_count; i++) {
        int64_t wanted = class->scratch[i].size_limit;
        if (spawn_scratch_bytes(wanted, class->memory_bytes) < wanted)
            conditions_set(
                notes, "ScratchCapped", true, "LocalLauncher",
                "scratch is kept in memory, so no volume holds more than half the memory limit", 0);
    }
}

int bwrap_check(const struct launcher *launcher, const struct sandbox_class *class,
                struct conditions *notes, struct berth_error *err)
{
    if (local_check(launcher, class, notes, err) < 0)
        return -1;
    const char *workspace = class->workspace.mount_path;
    if (path_is_within(BWRAP_INIT, workspace) || path_is_within(workspace, BWRAP_INIT))
        return berth_fail(err, BERTH_REASON_CLASS_REFUSED,
                          "the launcher %s keeps " BWRAP_INIT " for itself; choose a workspace "
                          "mountPath other than %s",
                          launcher->name, workspace);

    if (!class->read_only_root)
        conditions_set(notes, "RootWritable", false, "LocalLauncher",
                       "new entries can be made in /, but what rootfs holds stays read-only", 0);
    note_capped_scratch(class, notes);
    return 0;
}

static void diagnose(const struct launcher_env *env, launcher_check_fn *report, void *context)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    const char *program = bwrap_find(&err);
    if (program == NULL) {
        report(context, LAUNCHER_CHECK_FAILED, "bubblewrap", err.message);
        return;
    }
    report(context, LAUNCHER_CHECK_OK, "bubblewrap", program);
    local_trial(&bwrap_launcher, env, report, context);
}

static void recover(const struct launcher_env *env)
{
    local_recover(&bwrap_launcher, env);
}

const struct launcher bwrap_launcher = {
    .name = "bwrap",
    .summary = "Linux namespaces by bubblewrap, with a seccomp filter and cgroups",
    .tested = "for real",
    .caps = LAUNCHER_CAP_CONFINES_NETWORK | LAUNCHER_CAP_LIMITS_RESOURCES |
            LAUNCHER_CAP_FORWARDS_PORTS | LAUNCHER_CAP_BOOTSTRAPS | LAUNCHER_CAP_RESUMES |
            LAUNCHER_CAP_HOST_PATHS | LAUNCHER_CAP_LOGS | LAUNCHER_CAP_PROXIES |
            LAUNCHER_CAP_KEEPS_WARM | LAUNCHER_CAP_LETS_GO,
    .check_as = bwrap_check,
    .diagnose = diagnose,
    .recover = recover,
    .open = local_open,
    .close = local_close,
    .launch = local_launch,
    .destroy = local_destroy,
};

/* The `landlock` launcher: Landlock and a seccomp filter, for machines without user namespaces. */
#include <linux/landlock.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "actors/launcher/kept/kept.h"
#include "actors/launcher/local/local.h"
#include "proto/reasons.h"

enum {
    LEAST_ABI = 6 /* The first that keeps signals in. */
};

int landlock_check_kernel(struct berth_error *err)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (abi < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED,
                                "the launcher landlock needs Linux 6.12 with landlock in its lsm= "
                                "list, and Landlock does not answer here");
    if (abi < LEAST_ABI)
        return berth_fail(err, BERTH_REASON_LAUNCH_FAILED,
                          "the launcher landlock needs Landlock ABI %d (Linux 6.12) to keep a "
                          "sandbox from signalling your programs, and this kernel has %ld",
                          LEAST_ABI, abi);
    return 0;
}

static void diagnose(UNUSED const struct launcher_env *env, launcher_check_fn *report,
                     void *context)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (landlock_check_kernel(&err) < 0)
        report(context, LAUNCHER_CHECK_WARNING, "Landlock", err.message);
    else
        report(context, LAUNCHER_CHECK_OK, "Landlock", "new enough for the launcher landlock");
}

static void recover(const struct launcher_env *env)
{
    local_recover(&landlock_launcher, env);
}

const struct launcher landlock_launcher = {
    .name = "landlock",
    .summary = "Landlock and a seccomp filter, for machines without user namespaces",
    .tested = "for real",
    .caps = LAUNCHER_CAP_CONFINES_NETWORK | LAUNCHER_CAP_LIMITS_RESOURCES |
            LAUNCHER_CAP_BOOTSTRAPS | LAUNCHER_CAP_RESUMES | LAUNCHER_CAP_HOST_PATHS |
            LAUNCHER_CAP_LOGS | LAUNCHER_CAP_KEEPS_WARM,
    .check_as = kept_check,
    .diagnose = diagnose,
    .recover = recover,
    .open = local_open,
    .close = local_close,
    .launch = local_launch,
    .destroy = local_destroy,
};

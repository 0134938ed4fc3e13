#include "actors/launcher/kept/kept.h"
#include "actors/launcher/local/local.h"
#include "proto/reasons.h"

int kept_check(const struct launcher *launcher, const struct sandbox_class *class,
               struct conditions *notes, struct berth_error *err)
{
    if (local_check(launcher, class, notes, err) < 0)
        return -1;
    if (class->rootfs != NULL)
        return berth_fail(err, BERTH_REASON_CLASS_REFUSED,
                          "the launcher %s cannot change the root; remove rootfs, or use bwrap",
                          launcher->name);
    if (class->command.count > 0 || class->args.count > 0 || class->port_count > 1)
        return berth_fail(
            err, BERTH_REASON_CLASS_REFUSED,
            "the launcher %s gives a sandbox no ports of its own, so it runs only the "
            "built-in server; remove command and further ports, or use bwrap",
            launcher->name);
    conditions_set(notes, "PathsMoved", true, "NoMounts",
                   "the workspace is the working directory, not mountPath; scratch is beside "
                   "$TMPDIR, and has no bound",
                   0);
    return 0;
}

/* What no local launcher can honour. */
#include "actors/launcher/local/local.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"

int local_check(const struct launcher *launcher, const struct sandbox_class *class,
                struct conditions *notes, struct berth_error *err)
{
    const char *name = launcher->name, *own = launcher->runtime_class;
    if (class->runtime_class != NULL && (own == NULL || !text_equal(class->runtime_class, own)))
        return berth_fail(err, BERTH_REASON_CLASS_REFUSED,
                          "the launcher %s has no runtime class %s; remove runtimeClassName, "
                          "or choose a launcher that has it",
                          name, class->runtime_class);
    if (class->has_egress)
        return berth_fail(err, BERTH_REASON_CLASS_REFUSED,
                          "the launcher %s gives no DNS or cluster services; remove egress", name);
    if (class->has_provider)
        return berth_fail(err, BERTH_REASON_CLASS_REFUSED,
                          "the launcher %s takes no provider options; remove provider, or "
                          "choose the launcher that they are for",
                          name);
    if (class->image != NULL) {
        AUTO(mem_free)
        char *note = mem_format("the launcher %s ignores image, and uses rootfs", name);
        conditions_set(notes, "ImageIgnored", true, "LocalLauncher", note, 0);
    }
    return 0;
}

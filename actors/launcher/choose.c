#include "actors/launcher/choose.h"

#include "proto/reasons.h"
#include "runtime/base/text.h"

static const struct launcher *find(const struct launcher *const *launchers, const char *name,
                                   struct berth_error *err)
{
    AUTO(strlist_free) struct strlist names = {0};
    for (; *launchers != NULL; launchers++) {
        if (name == NULL || text_equal((*launchers)->name, name))
            return *launchers;
        strlist_add(&names, (*launchers)->name);
    }
    AUTO(mem_free) char *known = strlist_join(&names, ", ");
    berth_fail(err, BERTH_REASON_UNKNOWN_LAUNCHER,
               "there is no launcher \"%s\"; this service has: %s", name != NULL ? name : "",
               known);
    return NULL;
}

static const char *name_for_runtime(const struct launcher *const *launchers,
                                    const char *runtime_class)
{
    for (; runtime_class != NULL && *launchers != NULL; launchers++) {
        if ((*launchers)->runtime_class != NULL &&
            text_equal((*launchers)->runtime_class, runtime_class))
            return (*launchers)->name;
    }
    return NULL;
}

const struct launcher *launcher_choose(const struct launcher *const *launchers,
                                       const struct sandbox_class *class,
                                       const struct overrides *overrides, struct conditions *notes,
                                       struct berth_error *err)
{
    const char *name = overrides->launcher != NULL ? overrides->launcher : class->launcher;
    if (name == NULL)
        name = name_for_runtime(launchers, class->runtime_class);
    const struct launcher *launcher = find(launchers, name, err);
    if (launcher == NULL)
        return NULL;

    bool host_paths = overrides->dir != NULL || overrides->ro.count > 0;
    if (host_paths && (launcher->caps & LAUNCHER_CAP_HOST_PATHS) == 0) {
        berth_fail(err, BERTH_REASON_UNSUPPORTED,
                   "the launcher %s cannot show this machine's paths (--dir, --ro)",
                   launcher->name);
        return NULL;
    }
    if (overrides->repo != NULL && launcher->fetch == NULL) {
        berth_fail(err, BERTH_REASON_UNSUPPORTED,
                   "the launcher %s cannot clone a repo; name a remote provider", launcher->name);
        return NULL;
    }
    if (launcher->check_as != NULL)
        return launcher->check_as(launcher, class, notes, err) == 0 ? launcher : NULL;
    return launcher->check == NULL || launcher->check(class, notes, err) == 0 ? launcher : NULL;
}

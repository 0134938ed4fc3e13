/* A program's launchers, as the service sees them. */
#include <stdlib.h>

#include "actors/host/fleet.h"
#include "proto/names.h"
#include "proto/reasons.h"
#include "runtime/base/text.h"
#include "tools/library/sandbox.h"

static const struct {
    enum berth_capability given;
    enum launcher_cap inner;
} capabilities[] = {
    {BERTH_CONFINES_NETWORK, LAUNCHER_CAP_CONFINES_NETWORK},
    {BERTH_LIMITS_RESOURCES, LAUNCHER_CAP_LIMITS_RESOURCES},
    {BERTH_RESUMES, LAUNCHER_CAP_RESUMES},
    {BERTH_KEEPS_LOGS, LAUNCHER_CAP_LOGS},
};

static int check_class(const struct launcher *launcher, const struct sandbox_class *class UNUSED,
                       struct conditions *notes, struct berth_error *err UNUSED)
{
    if ((launcher->caps & LAUNCHER_CAP_CONFINES_NETWORK) == 0)
        conditions_set(notes, "NetworkConfined", false, "LauncherLacksCapability",
                       "its launcher does not confine the network", 0);
    if ((launcher->caps & LAUNCHER_CAP_LIMITS_RESOURCES) == 0)
        conditions_set(notes, "LimitsEnforced", false, "LauncherLacksCapability",
                       "its launcher does not limit resources", 0);
    return 0;
}

static void recover_all(const struct launcher_env *env)
{
    const struct berth_service *service = env->context;
    for (size_t i = 0; i < service->adapter_count; i++) {
        const struct berth_launcher *launcher = &service->adapters[i].given;
        if (launcher->recover != NULL)
            launcher->recover(launcher->context);
    }
}

static int adapt(struct adapter *adapter, const struct berth_launcher *launcher,
                 struct berth_error *err)
{
    struct berth_launcher *given = &adapter->given;
    if (SIZED_READ(given, launcher, berth_launcher, open, err) < 0)
        return -1;
    if (!name_is_dns_label(given->name))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "a launcher's name must be a DNS label; use a-z, 0-9 and '-'");
    if (given->launch == NULL || given->destroy == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the launcher %s needs its operation %s",
                          given->name, given->launch == NULL ? "launch" : "destroy");

    given->name = adapter->name = mem_strdup(given->name);
    adapter->inner = (struct launcher){adapter->name, .check_as = check_class,
                                       .launch = warden_launch, .destroy = warden_destroy};
    uint64_t unknown = given->capabilities;
    for (size_t i = 0; i < COUNT(capabilities); i++) {
        if ((given->capabilities & capabilities[i].given) != 0)
            adapter->inner.caps |= capabilities[i].inner;
        unknown &= ~(uint64_t)capabilities[i].given;
    }
    if (unknown != 0)
        return berth_fail(err, BERTH_REASON_UNSUPPORTED,
                          "the launcher %s has a capability that libberth " BERTH_VERSION
                          " does not know",
                          given->name);
    return 0;
}

static int check_distinct(const struct launcher *const *launchers, struct berth_error *err)
{
    for (size_t i = 0; launchers[i] != NULL; i++)
        for (size_t j = 0; j < i; j++)
            if (text_equal(launchers[i]->name, launchers[j]->name))
                return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                                  "there is a launcher %s already; give yours another name",
                                  launchers[i]->name);
    return 0;
}

int adapters_make(struct berth_service *service, struct berth_error *err)
{
    const struct berth_launcher *const *given = service->options.launchers;
    size_t built_in = 0;
    while (launcher_registry[built_in] != NULL)
        built_in++;
    while (given != NULL && given[service->adapter_count] != NULL)
        service->adapter_count++;

    service->adapters = mem_array(service->adapter_count + 1, sizeof *service->adapters);
    AUTO(mem_free)
    const struct launcher **locals =
        mem_array(built_in + service->adapter_count + 1, sizeof *locals);
    for (size_t i = 0; i < built_in; i++)
        locals[i] = launcher_registry[i];
    for (size_t i = 0; given != NULL && given[i] != NULL; i++) {
        service->adapters[i].service = service;
        locals[built_in + i] = &service->adapters[i].inner;
        if (adapt(&service->adapters[i], given[i], err) < 0)
            return -1;
    }

    /* They share one warden, so the first stands for all in these. */
    struct launcher *first = &service->adapters[0].inner;
    first->recover = recover_all;
    first->open = warden_open;
    first->close = warden_close;
    service->fleet = fleet_new(locals, &(struct fleet_options){0});
    return check_distinct(fleet_launchers(service->fleet), err);
}

void adapters_free(struct berth_service *service)
{
    fleet_free(&service->fleet);
    for (size_t i = 0; i < service->adapter_count; i++)
        free(service->adapters[i].name);
    free(service->adapters);
}

#include "actors/service/control.h"

#include <stdlib.h>

#include "actors/reaper/reaper.h"
#include "actors/reconciler/reconciler.h"
#include "actors/service/hub.h"
#include "actors/service/roles.h"

enum {
    SETTLE_MS = 5 * 60 * 1000,
    SETTLE_ATTEMPTS = 30,
};

struct control {
    struct actor_system *system;
    struct plane plane;
    char *secret;
    struct actor_ref reaper;
    struct actor_ref *listeners;
    size_t listener_count;
};

/* A pass gives up on an agent that is still loading very many claims. The agent goes on. */
static int settle(struct actor_system *system, struct actor_ref reconciler, struct berth_error *err)
{
    for (int attempt = 1;; attempt++) {
        AUTO(berth_error_clear) struct berth_error cause = {0};
        if (actor_system_call(system, reconciler, message_new(&reconciler_settle_type), SETTLE_MS,
                              NULL, &cause) == 0)
            return 0;
        if (attempt == SETTLE_ATTEMPTS || !berth_error_is(&cause, BERTH_REASON_TIMEOUT))
            return berth_fail_copy(err, &cause);
    }
}

struct control *control_start(struct actor_system *system, const struct control_options *options,
                              struct berth_error *err)
{
    struct control *control = mem_zalloc(sizeof *control);
    *control = (struct control){system, options->plane, .secret = mem_strdup(options->secret)};
    struct plane *plane = &control->plane;
    plane->hub = hub_spawn(system, options->reaps ? ROLE_BIT(ROLE_REAPER) : 0);
    if (options->reaps)
        control->reaper = reaper_spawn(
            system, &(struct reaper_options){.store = plane->store, .content = plane->content});
    if (settle(system, plane_spawn(system, plane), err) == 0)
        return control;
    control_stop(control);
    return NULL;
}

int control_listen(struct control *control, const struct link_options *options, uint16_t *port,
                   struct berth_error *err)
{
    struct actor_ref listener =
        hub_listen(control->system, control->plane.hub, options, control->secret, port, err);
    if (listener.id == 0)
        return -1;
    control->listeners =
        mem_resize(control->listeners, control->listener_count + 1, sizeof listener);
    control->listeners[control->listener_count++] = listener;
    return 0;
}

void control_stop(struct control *control)
{
    if (control == NULL)
        return;
    for (size_t i = 0; i < control->listener_count; i++)
        actor_system_end(control->system, control->listeners[i]);
    actor_system_end(control->system, control->reaper);
    plane_stop(control->system);
    actor_system_end(control->system, control->plane.hub);
    control_free(control);
}

void control_free(struct control *control)
{
    if (control == NULL)
        return;
    free(control->listeners);
    free(control->secret);
    free(control);
}

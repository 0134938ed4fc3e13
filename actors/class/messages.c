/* The messages of class.h. */
#include <stdlib.h>

#include "actors/class/class.h"

void class_users_add(struct class_users *users, const struct agent_config *config)
{
    users->configs = mem_resize(users->configs, users->count + 1, sizeof *users->configs);
    users->configs[users->count++] = agent_config_hold(config);
}

static void users_clear(struct message *message)
{
    struct class_users *users = (struct class_users *)message;
    for (size_t i = 0; i < users->count; i++)
        agent_config_drop(&users->configs[i]);
    free(users->configs);
    object_drop(&users->default_workspace);
}

static void take_clear(struct message *message)
{
    struct class_take *take = (struct class_take *)message;
    class_drop(&take->class);
    free(take->namespace);
    object_drop(&take->workspace);
}

static void offer_clear(struct message *message)
{
    free(((struct class_offer *)message)->name);
}

const struct message_type class_users_type = {"class.users", sizeof(struct class_users),
                                              .clear = users_clear, .urgent = true};
const struct message_type class_take_type = {"class.take", sizeof(struct class_take),
                                             .clear = take_clear};
const struct message_type class_offer_type = {"class.offer", sizeof(struct class_offer),
                                              .clear = offer_clear};
const struct message_type class_decline_type = {"class.decline", sizeof(struct class_offer),
                                                .clear = offer_clear, .urgent = true};

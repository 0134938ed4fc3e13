/* All that an agent and its claims depend on. Immutable and shared. */
#pragma once

#include "proto/resource/bound.h"
#include "proto/resource/catalog.h"
#include "proto/resource/runtime.h"
#include "runtime/actor/message.h"

struct agent_config {
    struct refs refs;
    const struct object *object; /* The AgentRuntime. */
    struct agent_runtime runtime;
    const struct catalog *catalog; /* NULL if its registry does not exist. */
    const struct class_set *classes;
    const struct object *workspace; /* NULL if it does not exist. */
    struct bound_connections connections;
    struct berth_error refusal; /* Why it may hold no sandbox, if it may not. */
};

/* Takes what is in `connections`, and holds a reference to each other part. */
const struct agent_config *
agent_config_new(const struct object *object, const struct agent_runtime *runtime,
                 const struct catalog *catalog, const struct class_set *classes,
                 const struct object *workspace, struct bound_connections connections);
const struct agent_config *agent_config_hold(const struct agent_config *config);
void agent_config_drop(const struct agent_config **config);

bool agent_config_equal(const struct agent_config *a, const struct agent_config *b);
/* Fails unless the runtime may hold sandboxes and has a registry. */
int agent_config_check(const struct agent_config *config, struct berth_error *err);
/* The entry that a handle may be acquired from, or NULL with the refusal. */
const struct catalog_entry *agent_config_admit(const struct agent_config *config,
                                               const char *handle, struct berth_error *err);

/* Hands a configuration to an agent or a claim. */
struct agent_configure {
    struct message head;
    const struct agent_config *config;
};
extern const struct message_type agent_configure_type;

void *agent_configure(const struct agent_config *config);

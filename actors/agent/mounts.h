/* Who may have a mount, and where it leads. An agent settles both before it makes a claim, and the
 * claim asks the first again at each acquire. */
#pragma once

#include "actors/agent/config.h"
#include "actors/agent/request.h"
#include "actors/reconciler/plane.h"
#include "runtime/base/list.h"

/* Whether a claim may be made for it: it has no mount, or one that is resolved and that `config`,
 * which may have changed meanwhile, still grants. */
bool mounts_are_settled(const struct agent_config *config, const struct sandbox_request *request);
/* Takes the acquire that is being handled, whose mount is not settled. It is refused, or comes to
 * the agent again with a directory. Meanwhile it waits in `list`. */
void mounts_resolve(struct actor *self, struct list *list, const struct plane *plane,
                    const struct agent_config *config);
/* For the agent's `stop`. */
void mounts_abandon(struct actor *self, struct list *list);

/* Whether an acquire may have an existing claim, which may have a mount or none. `err` is clear. */
int mounts_check(struct actor *self, const struct plane *plane, const struct agent_config *config,
                 const struct claim_record *claim, const struct sandbox_request *request,
                 struct berth_error *err);

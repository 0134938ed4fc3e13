/* NVIDIA OpenShell: a gateway that its user runs, serving openshell.v1.OpenShell. Field numbers are
 * those of OpenShell's proto/. */
#pragma once

#include "actors/launcher/providers/rpc.h"

/* Finds the gateway and its credentials where the `openshell` command does, afresh each time, since
 * that command renews them. The caller closes `gateway`, which starts zeroed, in any case. */
int openshell_connect(struct rpc *gateway, struct provider_call *call, struct berth_error *err);

/* Adds the fields of the SandboxSpec that carries out a plan. */
void openshell_add_spec(struct buf *out, const struct provider_plan *plan);

/* The provider's operations. */
int openshell_put(struct provider_call *call, struct provider_sandbox *sandbox, const char *path,
                  const struct buf *content, struct berth_error *err);
int openshell_exec(struct provider_call *call, struct provider_sandbox *sandbox,
                   const struct provider_command *command, struct provider_result *result,
                   struct berth_error *err);

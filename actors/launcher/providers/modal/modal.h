/* Modal: a control plane, modal.client.ModalClient, makes sandboxes, and a router on each one's
 * worker runs its commands. Field numbers are those of Modal's SDK for JavaScript, 0.11. */
#pragma once

#include "actors/launcher/providers/rpc.h"

/* Every sandbox belongs to this app, so that its name alone finds it. */
#define MODAL_APP "berth"

/* Logs in to the control plane. The caller closes `client`, which starts zeroed, in any case. */
int modal_connect(struct rpc *client, struct provider_call *call, struct berth_error *err);
/* NULL for the workspace's default. */
const char *modal_environment(void);
/* Fails with a GenericResult's words. */
int modal_fail_result(struct protobuf result, const char *what, struct berth_error *err);

/* Has Modal pull an image, unless it has already, and returns its id. The caller frees that. */
char *modal_build_image(const struct rpc *client, const char *app_id, const char *image,
                        struct berth_error *err);

/* The provider's operations. They need the memo's `task`. */
int modal_put(struct provider_call *call, struct provider_sandbox *sandbox, const char *path,
              const struct buf *content, struct berth_error *err);
int modal_exec(struct provider_call *call, struct provider_sandbox *sandbox,
               const struct provider_command *command, struct provider_result *result,
               struct berth_error *err);

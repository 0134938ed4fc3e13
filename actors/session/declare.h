/* How a session takes up what its user declares. */
#pragma once

#include "actors/session/state.h"

void declare_on_request(struct actor *self, void *message);
/* For the session's `stop`. */
void declare_abandon(struct session *session);

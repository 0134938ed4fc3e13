#pragma once

#include "runtime/actor/actor.h"

/* A version 4 UUID, for an object that is to be created. The caller frees it. */
char *store_uid_new(struct actor *self);

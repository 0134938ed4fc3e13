/* A system's threads, for callers that cannot know which thread they are on. */
#pragma once

#include "runtime/actor/system.h"

/* Whether the calling thread is one of them, so that waiting for an actor might never end. */
bool pool_runs_caller(struct actor_system *system);

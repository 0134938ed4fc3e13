/* Choosing the launcher for a class. Pure. */
#pragma once

#include "actors/launcher/launcher.h"

/* The launcher that the overrides or the class name, or that has its runtime class, or else the
 * first. NULL, with the cause, if there is none of that name or it cannot honour them. Adds the
 * launcher's notes to `notes`. */
const struct launcher *launcher_choose(const struct launcher *const *launchers,
                                       const struct sandbox_class *class,
                                       const struct overrides *overrides, struct conditions *notes,
                                       struct berth_error *err);

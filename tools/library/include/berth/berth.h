/* libberth: berth's actors, and its whole service, inside your own program.
 *
 * Include this header, and link with `pkg-config --libs berth` or CMake's berth::berth.
 * base.h has the rules that hold for every call. */
#ifndef BERTH_BERTH_H
#define BERTH_BERTH_H

#include <berth/actor.h>
#include <berth/base.h>
#include <berth/launcher.h>
#include <berth/message.h>
#include <berth/service.h>
#include <berth/system.h>

#endif

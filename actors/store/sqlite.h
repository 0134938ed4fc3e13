/* The store of embedded mode: one SQLite file. */
#pragma once

#include "runtime/actor/system.h"

struct sqlite_store;

/* Opens or creates it. Refuses a file of a newer format. Blocks. */
struct sqlite_store *sqlite_store_open(const char *path, struct berth_error *err);
/* Starts its actor, on a thread of its own. The store must outlive the system. */
struct actor_ref sqlite_store_spawn(struct sqlite_store *store, struct actor_system *system);
void sqlite_store_close(struct sqlite_store *store); /* NULL is fine. */

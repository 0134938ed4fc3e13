/* A sandbox's PID 1 or keeper, found from its record. Ids are reused, so each call checks whose it
 * is. */
#pragma once

#include "tools/spawner/recipe.h"

#define RECORD_SUFFIX ".record"
#define SCRATCH_SUFFIX ".scratch"

/* Names this run of the machine. The caller frees it. */
char *leader_boot_id(void);
/* In the spawner's child: writes a record's first line. The rest is the recipe's. */
int leader_begin_record(int fd, const char *boot_id);
struct record leader_read_record(const struct recipe *recipe, const char *path);
/* The sandbox's own /proc, or -1 while it has none. */
int leader_open_proc(struct record record);
/* The signal that makes a leader end its sandbox. */
int leader_stop_signal(const struct recipe *recipe);
/* Ends the leader that an earlier spawner left, and returns once all its sandbox has gone. */
void leader_end(const struct recipe *recipe, const char *path);

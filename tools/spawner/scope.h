/* A systemd user scope: cgroups for a user whose own are not writable, as in an SSH session. */
#pragma once

/* Runs this program again in a delegated scope, with `argv`. Returns if there is none to be had. */
void scope_exec(char *const *argv);
/* In that scope: moves down into a leaf, which lets the scope hand its controllers down. */
void scope_settle(void);

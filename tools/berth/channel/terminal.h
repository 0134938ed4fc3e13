/* The caller's terminal, while a command in a sandbox has one of its own. */
#pragma once

#include "proto/channel/channel.h"

/* Whether stdin and stdout are a terminal that is this process's to take over. In a pipeline or in
 * the background, another program is using it. */
bool terminal_is_ours(void);
struct channel_size terminal_size(void);

/* Passes every key and byte through, until terminal_restore or a signal that ends the process. */
void terminal_make_raw(void);
void terminal_restore(void);

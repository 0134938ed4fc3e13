/* Messages to another process, the far end, over ipc sockets in the working directory. */
#pragma once

#include <sys/types.h>

/* berth-bench runs itself with this argument to be the far end. */
#define FAR_END_COMMAND "--far-end"
int far_end_serve(void);

pid_t far_end_start(void);
void far_end_stop(pid_t far_end);

/* Each returns how many it managed a second. */

/* One actor sends to another over a link, as fast as that takes them, until all have arrived. */
double far_end_pipeline(size_t messages);
/* nng's own request and reply, one at a time. */
double far_end_round_trips(size_t trips);

/* berth's service, embedded with a launcher that starts nothing: the control plane alone. */
#pragma once

/* berth-bench runs itself with this argument to be that service. */
#define HOLLOW_COMMAND "--hollow-service"

/* Serves on $BERTH_STATE, prints a line when it is ready, and returns an exit status. */
int hollow_serve(const char *program_dir);
/* The same as an operator, on the cluster of $KUBECONFIG. */
int hollow_operate(const char *program_dir, const char *namespace);

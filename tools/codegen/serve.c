#include "tools/codegen/serve.h"

#include <stdlib.h>

#include "tools/codegen/bash.h"
#include "tools/codegen/command.h"
#include "tools/server/server.h"

static void on_stopping(void *context)
{
    bash_kill_shells(context);
    command_stop_all(context);
}

int codegen_serve(int listen_fd)
{
    struct workbench workbench = {0};
    const struct server_options options = {&workbench_backend, &workbench, &workbench.loop,
                                           on_stopping};
    AUTO(berth_error_clear) struct berth_error err = {0};
    bool failed =
        workspace_open(&workbench.workspace, &err) < 0 || server_run(listen_fd, &options, &err) < 0;
    workspace_close(&workbench.workspace);
    return failed ? server_report("berth-codegen", &err) : EXIT_SUCCESS;
}

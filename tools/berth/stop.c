/* berth stop */
#include "actors/service/lock.h"
#include "runtime/base/fd.h"
#include "tools/berth/client.h"
#include "tools/berth/commands.h"
#include "tools/berth/output.h"

static int request_stop(const struct client *client, struct berth_error *err)
{
    return client_send(client, "POST", "/v1/stop", NULL, NULL, err);
}

static int stop_local(const struct client *client, struct berth_error *err)
{
    AUTO(fd_close) int gate = service_gate_enter(client->state_dir, err);
    if (gate < 0)
        return -1;
    if (!service_is_listening(client->state_dir))
        output_progress("no service is listening in %s", client->state_dir);
    /* The answer may be lost to a service that was ending anyway. */
    else if (request_stop(client, err) < 0 && service_is_listening(client->state_dir))
        return -1;
    return service_lock_end_all(client->state_dir, err);
}

static int run(UNUSED const struct args *args, struct berth_error *err)
{
    AUTO(client_close) struct client client = {0};
    if (client_locate(&client, err) < 0)
        return -1;
    return client.state_dir != NULL ? stop_local(&client, err) : request_stop(&client, err);
}

const struct command stop_command = {
    .name = "stop",
    .summary = "Stop the service, and wait until it is gone",
    .description =
        "Sandboxes end with it. Claims and their files stay, and return with the next\n"
        "service. If its roles are separate processes, all in this state directory end.\n"
        "If none is running, this does nothing.\n",
    .run = run,
};

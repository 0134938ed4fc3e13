/* What every recipe tells a first process. */
#include "tools/spawner/recipe.h"

#include <fcntl.h>
#include <inttypes.h>

#include "proto/browser/places.h"
#include "runtime/base/text.h"

static int inherited(int fd)
{
    fcntl(fd, F_SETFD, 0);
    return fd;
}

void launch_add_init_args(const struct launch *launch, struct strlist *args)
{
    const struct spawn_job *job = launch->job;
    strlist_add(args, "--status");
    strlist_addf(args, "%d", inherited(launch->status_fd));
    strlist_add(args, "--channel");
    strlist_addf(args, "%d", inherited(launch->sockets[0]));
    for (size_t i = 0; i < job->port_count; i++) {
        strlist_add(args, "--port");
        strlist_addf(args, "%u=%d", job->ports[i], inherited(launch->sockets[i + 1]));
    }
    if (job->proxy_port != 0) {
        strlist_add(args, "--proxy");
        strlist_addf(args, "%u", job->proxy_port);
    }
    if (launch->limits_processes && job->max_processes > 0) {
        strlist_add(args, "--max-processes");
        strlist_addf(args, "%" PRId64, job->max_processes);
    }
    if (job->command.count > 0) {
        strlist_add(args, "--");
        strlist_add_all(args, &job->command);
    }
}

const char *const *launch_programs(const struct spawn_job *job)
{
    static const char *const usual[] = {"berth-codegen", NULL};
    static const char *const browsing[] = {"berth-codegen", BROWSER_PROGRAM, NULL};
    bool browses = job->command.count > 0 && text_equal(job->command.items[0], BROWSER_PROGRAM);
    return browses ? browsing : usual;
}

#include "tools/codegen/init/guest.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "runtime/io/confine.h"
#include "runtime/io/socket.h"
#include "tools/codegen/init/request.h"

enum {
    FILTER_LIMIT = 32 << 10
};

/* gVisor starts it as user 0, who owns its files. In a namespace, that user has another number. */
static int rename_user(const char *map_path)
{
    static const char map[] = "1000 0 1";
    AUTO(fd_close) int fd = open(map_path, O_WRONLY | O_CLOEXEC);
    return fd < 0 ? -1 : fd_write_all(fd, map, strlen(map));
}

/* See tools/preload/stat.c. */
static void mend_stat(const char *preload)
{
    struct stat info;
    if (preload == NULL || fstatat(AT_FDCWD, "/", &info, AT_NO_AUTOMOUNT) == 0 || errno != EINVAL)
        return;
    const char *theirs = getenv("LD_PRELOAD");
    AUTO(mem_free) char *both = theirs != NULL ? mem_format("%s %s", theirs, preload) : NULL;
    setenv("LD_PRELOAD", both != NULL ? both : preload, true);
}

static int listen_on(uint16_t port, struct berth_error *err)
{
    return socket_listen(&(struct endpoint){.host = "127.0.0.1", .port = port}, err);
}

int guest_enter(struct init_options *options, struct berth_error *err)
{
    AUTO(buf_free) struct buf filter = {0};
    if (fd_read_file(AT_FDCWD, options->guest.filter, FILTER_LIMIT, &filter) < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot read %s",
                                options->guest.filter);
    if (unshare(CLONE_NEWUSER) < 0 || rename_user("/proc/self/uid_map") < 0 ||
        rename_user("/proc/self/gid_map") < 0 || confine_self(filter.data, filter.length) < 0)
        return berth_fail_errno(
            err, BERTH_REASON_LAUNCH_FAILED,
            "berth needs a runsc with user namespaces and seccomp (choose one in "
            "$BERTH_RUNSC), and under this one cannot give up privileges");
    mend_stat(options->guest.preload);
    if (options->command != NULL)
        return 0;
    options->ports[0].fd = listen_on(options->ports[0].number, err);
    return options->ports[0].fd < 0 ? -1 : 0;
}

int guest_open(const struct init_options *options, struct jobs *jobs, struct berth_error *err)
{
    int fd = listen_on(options->guest.channel_port, err);
    return fd < 0 ? -1 : requests_serve(fd, jobs, -1, 0, err);
}

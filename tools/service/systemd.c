#include "tools/service/systemd.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "runtime/base/fd.h"
#include "tools/berth/command.h"
#include "tools/spawner/scope.h"

#define VARIABLE "NOTIFY_SOCKET"

static int connect_manager(const char *name, struct berth_error *err)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = name != NULL ? strlen(name) : 0;
    if (length == 0 || length >= sizeof address.sun_path)
        return usage_fail(err, "--systemd is for a unit with Type=notify, which sets $" VARIABLE);
    memcpy(address.sun_path, name, length);
    if (name[0] == '@')
        address.sun_path[0] = '\0';

    AUTO(fd_close) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, size) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot reach systemd at %s", name);
    return fd_take(&fd);
}

int systemd_begin(struct berth_error *err)
{
    int manager = connect_manager(getenv(VARIABLE), err);
    unsetenv(VARIABLE);
    if (manager >= 0)
        scope_settle();
    return manager;
}

int systemd_ready(int manager, struct berth_error *err)
{
    static const char news[] = "READY=1";
    if (send(manager, news, strlen(news), 0) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot report to systemd");
    return 0;
}

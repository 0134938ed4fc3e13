#include "actors/service/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "actors/service/files.h"
#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "runtime/io/socket.h"

enum {
    PID_TEXT_LIMIT = 32
};

bool service_is_listening(const char *state_dir)
{
    AUTO(mem_free) char *path = mem_format("%s/" SERVICE_API_SOCKET, state_dir);
    AUTO(fd_close) int fd = socket_connect_unix(path, NULL);
    return fd >= 0;
}

int service_gate_enter(const char *state_dir, struct berth_error *err)
{
    AUTO(fd_close) int gate = open(state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (gate < 0 || TEMP_FAILURE_RETRY(flock(gate, LOCK_EX)) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot lock %s", state_dir);
    return fd_take(&gate);
}

static int lock_open(const char *state_dir, struct berth_error *err)
{
    AUTO(mem_free) char *path = mem_format("%s/" SERVICE_LOCK, state_dir);
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return lock >= 0 ? lock : berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot open %s", path);
}

/* Takes the lock from a holder that no longer listens, unless that one will never let go. */
static int lock_after_holder(int lock, const char *state_dir, struct berth_error *err)
{
    if (flock(lock, LOCK_EX | LOCK_NB) == 0)
        return 0;

    AUTO(mem_free) char *socket_path = mem_format("%s/" SERVICE_API_SOCKET, state_dir);
    AUTO(buf_free) struct buf pid = {0};
    if (access(socket_path, F_OK) < 0 && fd_read_all(lock, PID_TEXT_LIMIT, &pid) == 0 &&
        pid.length > 0)
        return berth_fail(err, BERTH_REASON_CONFLICT,
                          "a service is running, but %s was removed; end it with `kill %.*s`",
                          socket_path, (int)pid.length - 1, pid.data);

    if (TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot lock %s/" SERVICE_LOCK,
                                state_dir);
    return 0;
}

int service_lock_take(const char *state_dir, struct berth_error *err)
{
    if (service_is_listening(state_dir))
        return berth_fail(err, BERTH_REASON_CONFLICT,
                          "a service is already running in %s; end it with `berth stop`, or set "
                          "BERTH_STATE to another directory",
                          state_dir);
    AUTO(fd_close) int lock = lock_open(state_dir, err);
    if (lock < 0 || lock_after_holder(lock, state_dir, err) < 0)
        return -1;
    if (ftruncate(lock, 0) < 0 || lseek(lock, 0, SEEK_SET) < 0 ||
        dprintf(lock, "%d\n", getpid()) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot write %s/" SERVICE_LOCK,
                                state_dir);
    return fd_take(&lock);
}

void service_lock_mark_ending(int lock)
{
    /* If this fails, a successor reports a conflict in place of waiting a moment. */
    UNUSED int result = ftruncate(lock, 0);
}

int service_lock_await(const char *state_dir, struct berth_error *err)
{
    AUTO(fd_close) int lock = lock_open(state_dir, err);
    return lock < 0 ? -1 : lock_after_holder(lock, state_dir, err);
}

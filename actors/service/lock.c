#include "actors/service/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "actors/service/files.h"
#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "runtime/io/socket.h"

enum {
    DYING_TRIES = 100, /* How long a killed process may take to let go. */
    DYING_PAUSE_MS = 10,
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

static int lock_open(const char *state_dir, enum role role, int flags, struct berth_error *err)
{
    AUTO(mem_free)
    char *path = role == ROLE_RECONCILER ? mem_format("%s/" SERVICE_LOCK, state_dir)
                                         : mem_format("%s/%s.lock", state_dir, role_name(role));
    int lock = open(path, O_RDWR | O_CLOEXEC | flags, 0600);
    return lock >= 0 ? lock : berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot open %s", path);
}

/* 0 once its holder is ending. */
static long written_pid(int lock)
{
    char text[sizeof "4294967295\n"] = {0};
    return pread(lock, text, sizeof text - 1, 0) > 0 ? strtol(text, NULL, 10) : 0;
}

/* By a record lock beside the flock, since the written id may be stale or of another namespace. */
static pid_t holder_of(int lock)
{
    struct flock record = {.l_type = F_WRLCK};
    bool held = fcntl(lock, F_GETLK, &record) == 0 && record.l_type != F_UNLCK;
    return held && record.l_pid > 0 && written_pid(lock) != 0 ? record.l_pid : 0;
}

static int lock_when_free(int lock, const char *state_dir, struct berth_error *err)
{
    if (TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot lock a file in %s", state_dir);
    return 0;
}

/* Takes the api's lock from a holder that no longer listens, unless that one will never let go. */
static int lock_after_api(int lock, const char *state_dir, struct berth_error *err)
{
    if (flock(lock, LOCK_EX | LOCK_NB) == 0)
        return 0;
    AUTO(mem_free) char *socket_path = mem_format("%s/" SERVICE_API_SOCKET, state_dir);
    long pid = access(socket_path, F_OK) < 0 ? written_pid(lock) : 0;
    if (pid != 0)
        return berth_fail(err, BERTH_REASON_CONFLICT,
                          "a service is running, but %s was removed; end it with `kill %ld`",
                          socket_path, pid);
    return lock_when_free(lock, state_dir, err);
}

static int lock_after_holder(int lock, const char *state_dir, enum role role,
                             struct berth_error *err)
{
    if (role == ROLE_API)
        return lock_after_api(lock, state_dir, err);
    for (int tries = 0; flock(lock, LOCK_EX | LOCK_NB) < 0; tries++) {
        long pid = written_pid(lock);
        if (pid == 0)
            return lock_when_free(lock, state_dir, err);
        if (tries == DYING_TRIES)
            return berth_fail(err, BERTH_REASON_CONFLICT,
                              "the role %s is already running in %s, as process %ld; end that, or "
                              "leave the role out of --roles",
                              role_name(role), state_dir, pid);
        poll(NULL, 0, DYING_PAUSE_MS);
    }
    return 0;
}

int service_lock_take(const char *state_dir, enum role role, struct berth_error *err)
{
    if (role == ROLE_API && service_is_listening(state_dir))
        return berth_fail(err, BERTH_REASON_CONFLICT,
                          "a service is already running in %s, with the role api; end it with "
                          "`berth stop`, or set BERTH_STATE to another directory",
                          state_dir);
    AUTO(fd_close) int lock = lock_open(state_dir, role, O_CREAT, err);
    if (lock < 0 || lock_after_holder(lock, state_dir, role, err) < 0)
        return -1;
    if (ftruncate(lock, 0) < 0 || dprintf(lock, "%d\n", getpid()) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot write a lock in %s", state_dir);
    fcntl(lock, F_SETLK, &(struct flock){.l_type = F_WRLCK});
    return fd_take(&lock);
}

void service_lock_mark_ending(int lock)
{
    /* If this fails, a successor reports a conflict in place of waiting a moment. */
    UNUSED int result = ftruncate(lock, 0);
}

static int end_role(const char *state_dir, enum role role, struct berth_error *err)
{
    AUTO(fd_close) int lock = lock_open(state_dir, role, O_CREAT, err);
    if (lock < 0)
        return -1;
    pid_t holder = role != ROLE_API ? holder_of(lock) : 0;
    if (holder != 0 && kill(holder, SIGTERM) == 0)
        return lock_when_free(lock, state_dir, err);
    return lock_after_holder(lock, state_dir, role, err);
}

int service_lock_end_all(const char *state_dir, struct berth_error *err)
{
    static const enum role order[ROLE_COUNT] = {ROLE_API, ROLE_REAPER, ROLE_PROXY, ROLE_RECONCILER};
    for (size_t i = 0; i < COUNT(order); i++)
        if (end_role(state_dir, order[i], err) < 0)
            return -1;
    return 0;
}

pid_t service_role_holder(const char *state_dir, enum role role)
{
    AUTO(fd_close) int lock = lock_open(state_dir, role, 0, NULL);
    return lock >= 0 ? holder_of(lock) : 0;
}

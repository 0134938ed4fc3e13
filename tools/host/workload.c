#include "tools/host/workload.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/reasons.h"
#include "proto/tunnel/frame.h"
#include "proto/tunnel/note.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "runtime/io/process.h"
#include "runtime/io/socket.h"
#include "tools/host/tenant.h"

#define ERROR_PREFIX "error "

/* The order of the first process's descriptors. */
enum {
    AT_STATUS,
    AT_CHANNEL,
    AT_PORTS
};

/* Only a ready one can come to anything else. */
static void move(struct workload *workload, const char *state, const char *message)
{
    if (workload->state != NULL && !text_equal(workload->state, NOTE_READY))
        return;
    workload->state = state;
    mem_set(&workload->message, message);
    workload->changed(workload);
}

static void on_status(void *user, const char *bytes, size_t length)
{
    buf_add(&((struct workload *)user)->line, bytes, length);
}

static void on_status_end(void *user)
{
    struct workload *workload = user;
    const char *line = buf_text(&workload->line);
    stream_close(mem_take(&workload->status));
    if (text_equal(line, "ready\n"))
        move(workload, NOTE_READY, NULL);
    else if (text_starts_with(line, ERROR_PREFIX))
        move(workload, NOTE_FAILED, line + strlen(ERROR_PREFIX));
    workload_reap(workload);
}

static void on_status_failed(void *user, const struct berth_error *err UNUSED)
{
    on_status_end(user);
}

/* It executes this program afresh, so that no copy of the token is left in its memory. */
static _Noreturn void become_first_process(const struct spawn_job *job)
{
    struct strlist argv = {0};
    const char *const words[] = {"berth-host", "--init", "--status"};
    for (size_t i = 0; i < COUNT(words); i++)
        strlist_add(&argv, words[i]);
    strlist_addf(&argv, "%d", TENANT_FIRST_FD + AT_STATUS);
    strlist_add(&argv, "--channel");
    strlist_addf(&argv, "%d", TENANT_FIRST_FD + AT_CHANNEL);
    for (size_t i = 0; i < job->port_count; i++) {
        strlist_add(&argv, "--port");
        strlist_addf(&argv, "%u=%zu", job->ports[i], TENANT_FIRST_FD + AT_PORTS + i);
    }
    /* The limit counts all of a user's processes, so it is for a user that the tools have alone. */
    if (geteuid() == 0 && job->max_processes > 0) {
        strlist_add(&argv, "--max-processes");
        strlist_addf(&argv, "%lld", (long long)job->max_processes);
    }
    if (job->command.count > 0)
        strlist_add(&argv, "--");
    strlist_add_all(&argv, &job->command);

    struct berth_error err = {0};
    if (tenant_become(job, &err) == 0) {
        if (chdir(job->mount_path) == 0)
            execv("/proc/self/exe", argv.items);
        berth_fail_errno(&err, BERTH_REASON_LAUNCH_FAILED, "cannot start the first process");
    }
    dprintf(TENANT_FIRST_FD + AT_STATUS, ERROR_PREFIX "%s", err.message);
    _exit(EXIT_FAILURE);
}

static char *socket_path(const struct workload *workload, uint16_t port)
{
    return mem_format("%s/%u", workload->sockets, port);
}

static int start(struct workload *workload, const struct spawn_job *job, int log, int status,
                 struct berth_error *err)
{
    workload->sockets = mem_strdup("/tmp/berth-host.XXXXXX");
    if (mkdtemp(workload->sockets) == NULL)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot write to /tmp");
    AUTO(mem_free) int *fds = mem_array(AT_PORTS + job->port_count, sizeof *fds);
    fds[AT_STATUS] = status;
    size_t count = AT_CHANNEL;
    for (; err->reason == NULL && count < AT_PORTS + job->port_count; count++) {
        uint16_t port = count == AT_CHANNEL ? TUNNEL_CHANNEL : job->ports[count - AT_PORTS];
        AUTO(mem_free) char *path = socket_path(workload, port);
        fds[count] = socket_listen_unix(path, err);
    }
    if (err->reason == NULL && (workload->pid = tenant_fork(log, fds, count)) == 0)
        become_first_process(job);
    if (workload->pid < 0)
        berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot start the first process");
    while (count-- > AT_CHANNEL)
        fd_close(&fds[count]);
    return err->reason != NULL ? -1 : 0;
}

void workload_start(struct workload *workload, uv_loop_t *loop, const struct spawn_job *job,
                    int log)
{
    static const struct stream_events events = {on_status, on_status_end,
                                                .failed = on_status_failed};
    if (workload->started)
        return;
    workload->started = true;
    int ends[2] = {-1, -1};
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (pipe2(ends, O_CLOEXEC) < 0 || (workload->status = stream_open(loop, ends[0])) == NULL)
        berth_fail_errno(&err, BERTH_REASON_LAUNCH_FAILED, "cannot make a pipe");
    else if (start(workload, job, log, ends[1], &err) == 0)
        stream_start(workload->status, &events, workload);
    fd_close(&ends[1]);
    if (err.reason != NULL)
        move(workload, NOTE_FAILED, err.message);
}

int workload_connect(const struct workload *workload, uint16_t port)
{
    if (workload->sockets == NULL)
        return -1;
    AUTO(mem_free) char *path = socket_path(workload, port);
    return socket_try_unix(path, NULL);
}

/* What the first process said comes before how it ended, so that is read first. */
void workload_reap(struct workload *workload)
{
    int status;
    for (pid_t pid; workload->status == NULL && (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid != workload->pid)
            continue;
        AUTO(mem_free)
        char *message = mem_format("its server exited with status %d", process_exit_code(status));
        move(workload, NOTE_EXITED, message);
    }
}

void workload_end(struct workload *workload)
{
    workload->started = true;
    tenant_end_all();
    move(workload, NOTE_EXITED, "its processes were ended, for its work to be fetched");
}

/* From a job to a process that a recipe can take over. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/content/tree.h"
#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "runtime/io/process.h"
#include "runtime/io/socket.h"
#include "tools/spawner/leader.h"
#include "tools/spawner/spawner.h"

/* The descriptors that go to the child. */
struct handover {
    int status, output, record;
    int *sockets; /* The channel, then each port. */
    size_t socket_count;
};

static void handover_close(struct handover *handover)
{
    fd_close(&handover->status);
    fd_close(&handover->output);
    fd_close(&handover->record);
    for (size_t i = 0; i < handover->socket_count; i++)
        fd_close(&handover->sockets[i]);
    free(handover->sockets);
}

static char *socket_path(const struct spawner *spawner, const struct sandbox *sandbox, size_t index)
{
    uint16_t port = index == 0 ? SPAWN_CHANNEL_PORT : sandbox->job.ports[index - 1];
    return spawn_socket_path(spawner->run_dir, sandbox->id, port);
}

static int open_sockets(const struct spawner *spawner, const struct sandbox *sandbox,
                        struct handover *handover, struct berth_error *err)
{
    handover->sockets = mem_array(sandbox->job.port_count + 1, sizeof *handover->sockets);
    for (size_t i = 0; i <= sandbox->job.port_count; i++) {
        AUTO(mem_free) char *path = socket_path(spawner, sandbox, i);
        AUTO(berth_error_clear) struct berth_error cause = {0};
        int fd = socket_listen_unix(path, &cause);
        if (fd < 0)
            return berth_fail(err, BERTH_REASON_LAUNCH_FAILED, "%s", cause.message);
        handover->sockets[handover->socket_count++] = fd;
    }
    return 0;
}

static int open_pipe(int *reader, int *writer)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    *reader = ends[0];
    *writer = ends[1];
    return fcntl(*reader, F_SETFL, O_NONBLOCK);
}

/* Undoes what the spawner set up for itself. */
static int start_afresh(int output)
{
    umask(022);
    /* At 1, unlike 0, the kernel does not hand a crash to the machine's core collector either. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1});

    AUTO(fd_close) int null = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || setsid() < 0 || dup2(null, STDIN_FILENO) < 0 ||
        dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0)
        return -1;
    process_unblock_signals();
    return 0;
}

static _Noreturn void become_sandbox(const struct spawner *spawner, const struct sandbox *sandbox,
                                     const struct handover *handover, pid_t parent)
{
    struct launch launch = {.job = &sandbox->job,
                            .places = &spawner->places,
                            .spawner = parent,
                            .status_fd = handover->status,
                            .sockets = handover->sockets,
                            .limits_processes = spawner->cgroups.version == 0,
                            .scratch_dir = sandbox->scratch_dir,
                            .record_fd = handover->record};

    struct berth_error err = {0};
    if (start_afresh(handover->output) < 0 ||
        leader_begin_record(handover->record, spawner->boot_id) < 0)
        berth_fail_errno(&err, BERTH_REASON_LAUNCH_FAILED, "cannot set up the sandbox's process");
    else if (cgroup_join(&spawner->cgroups, &sandbox->cgroup, &err) == 0)
        spawner->recipe->exec(spawner->recipe_state, &launch, &err);
    dprintf(handover->status, "error %s\n", text_printable(err.message, TEXT_ONE_LINE));
    _exit(EXIT_FAILURE);
}

int child_start(struct spawner *spawner, struct sandbox *sandbox, struct berth_error *err)
{
    if (spawner->recipe->expect != NULL)
        spawner->recipe->expect(spawner->recipe_state, &sandbox->job, &spawner->places);
    AUTO(handover_close) struct handover handover = {.status = -1, .output = -1};
    handover.record = open(sandbox->record_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (handover.record < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot make %s",
                                sandbox->record_path);
    if (open_pipe(&sandbox->status_fd, &handover.status) < 0 ||
        open_pipe(&sandbox->output_fd, &handover.output) < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot make the sandbox's pipes");
    const struct spawn_job *job = &sandbox->job;
    struct cgroup_limits limits = {job->cpu_millis, job->memory_bytes, job->max_processes};
    if (open_sockets(spawner, sandbox, &handover, err) < 0 ||
        cgroup_take(&spawner->cgroups, limits, &sandbox->cgroup, err) < 0)
        return -1;

    pid_t parent = getpid();
    sandbox->pid = cgroup_fork(&spawner->cgroups, &sandbox->cgroup);
    if (sandbox->pid < 0)
        return berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot fork the sandbox");
    if (sandbox->pid == 0)
        become_sandbox(spawner, sandbox, &handover, parent);
    return 0;
}

/* Spares are for busy times, so there are never more of them than of other sandboxes. */
static void release_cgroup(struct spawner *spawner, const struct sandbox *sandbox)
{
    size_t others = spawner->sandboxes.entries.count - 1;
    if (others > 0 && sandbox->ready && sandbox->stopped && spawner->recipe->hides_cgroup)
        cgroup_give_back(&spawner->cgroups, &sandbox->cgroup);
    else
        cgroup_remove(&spawner->cgroups, &sandbox->cgroup);
    cgroup_trim_spares(&spawner->cgroups, others);
}

void child_remove(struct spawner *spawner, const struct sandbox *sandbox)
{
    for (size_t i = 0; i <= sandbox->job.port_count; i++) {
        AUTO(mem_free) char *path = socket_path(spawner, sandbox, i);
        unlink(path);
    }
    release_cgroup(spawner, sandbox);
    if (spawner->recipe->has_keeper)
        tree_remove(AT_FDCWD, sandbox->scratch_dir, NULL);
    unlink(sandbox->record_path);
}

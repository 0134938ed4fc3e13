/* The life of one sandbox. What comes from its pipes is untrusted. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "runtime/io/process.h"
#include "tools/spawner/family.h"
#include "tools/spawner/leader.h"
#include "tools/spawner/spawner.h"
#include "tools/spawner/watchdog.h"

enum {
    STATUS_LIMIT = 16 << 10,
    OUTPUT_READ = 32 << 10,
    OUTPUT_KEPT = 1 << 10,
    FIRST_SIGNAL_CODE = 129, /* An exit code from here up stands for a signal. */
};

static int watch(int set, int fd, struct sandbox *sandbox)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = sandbox};
    return epoll_ctl(set, EPOLL_CTL_ADD, fd, &event);
}

/* Closing alone would leave it in the set while a new child still has a copy. */
static void unwatch(int set, int *fd)
{
    if (*fd >= 0)
        epoll_ctl(set, EPOLL_CTL_DEL, *fd, NULL);
    fd_close(fd);
}

static void send_about(const struct sandbox *sandbox, struct spawn_message message)
{
    message.id = (char *)sandbox->id;
    spawner_send(&message);
}

static void finish(struct spawner *spawner, struct sandbox *sandbox)
{
    unwatch(spawner->statuses, &sandbox->status_fd);
    unwatch(spawner->outputs, &sandbox->output_fd);
    child_remove(spawner, sandbox);
    send_about(sandbox, (struct spawn_message){.type = SPAWN_ENDED, .cause = sandbox->cause});

    map_remove(&spawner->sandboxes, sandbox->id);
    spawn_job_free(&sandbox->job);
    buf_free(&sandbox->status);
    buf_free(&sandbox->last_output);
    berth_error_clear(&sandbox->cause);
    free(sandbox->record_path);
    free(sandbox->scratch_dir);
    free(sandbox);
}

void sandbox_start(struct spawner *spawner, const char *id, struct spawn_job *job)
{
    struct sandbox *sandbox = mem_zalloc(sizeof *sandbox);
    *sandbox = (struct sandbox){.job = *job, .status_fd = -1, .output_fd = -1};
    *job = (struct spawn_job){0};
    sandbox->id = map_put(&spawner->sandboxes, id, sandbox);
    sandbox->record_path = mem_format("%s/%s" RECORD_SUFFIX, spawner->run_dir, id);
    sandbox->scratch_dir = mem_format("%s/%s" SCRATCH_SUFFIX, spawner->run_dir, id);
    sandbox->stop_signal = leader_stop_signal(spawner->recipe);

    if (child_start(spawner, sandbox, &sandbox->cause) < 0) {
        finish(spawner, sandbox);
    } else if (watch(spawner->statuses, sandbox->status_fd, sandbox) < 0 ||
               watch(spawner->outputs, sandbox->output_fd, sandbox) < 0) {
        berth_fail_errno(&sandbox->cause, BERTH_REASON_LAUNCH_FAILED, "cannot watch the sandbox");
        sandbox_kill(sandbox);
    }
}

void sandbox_kill(struct sandbox *sandbox)
{
    if (sandbox->pid > 0)
        kill(sandbox->pid, sandbox->stop_signal);
}

void sandbox_read_status(struct spawner *spawner, struct sandbox *sandbox)
{
    struct buf *status = &sandbox->status;
    if (sandbox->status_fd < 0)
        return;
    bool more = fd_read_all(sandbox->status_fd, STATUS_LIMIT - status->length, status) < 0 &&
                errno == EAGAIN;
    const char *text = buf_text(status);
    if (more && strchr(text, '\n') == NULL)
        return;
    unwatch(spawner->statuses, &sandbox->status_fd);

    if (text_starts_with(text, "ready\n")) {
        sandbox->ready = true;
        buf_free(&sandbox->last_output);
        send_about(sandbox, (struct spawn_message){.type = SPAWN_READY});
    } else if (text_starts_with(text, "error ")) {
        text += strlen("error ");
        AUTO(buf_free) struct buf why = {0};
        text_add_printable(&why, text, strcspn(text, "\n"), TEXT_ONE_LINE);
        berth_fail(&sandbox->cause, BERTH_REASON_LAUNCH_FAILED, "%s", buf_text(&why));
        sandbox_kill(sandbox);
    }
    buf_free(status);
}

static void send_log(const struct sandbox *sandbox, const char *bytes, size_t length)
{
    send_about(sandbox,
               (struct spawn_message){.type = SPAWN_LOG, .bytes = bytes, .length = length});
}

bool sandbox_read_output(struct spawner *spawner, struct sandbox *sandbox)
{
    char bytes[OUTPUT_READ];
    ssize_t got = read(sandbox->output_fd, bytes, sizeof bytes);
    if (got == 0)
        unwatch(spawner->outputs, &sandbox->output_fd);
    if (got <= 0)
        return false;

    send_log(sandbox, bytes, (size_t)got);
    if (!sandbox->ready) {
        struct buf *kept = &sandbox->last_output;
        buf_add(kept, bytes, (size_t)got);
        buf_consume(kept, kept->length > OUTPUT_KEPT ? kept->length - OUTPUT_KEPT : 0);
    }
    return true;
}

bool sandbox_check_memory(struct spawner *spawner, struct sandbox *sandbox)
{
    int64_t limit = sandbox->job.memory_bytes;
    if (limit == 0)
        return false;
    pid_t keeper = spawner->recipe->has_keeper ? sandbox->pid : 0;
    AUTO(fd_close)
    int proc = keeper != 0
                   ? open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                   : leader_open_proc(leader_read_record(spawner->recipe, sandbox->record_path));
    long victim = proc >= 0 ? watchdog_enforce(proc, keeper, limit) : 0;
    if (victim == 0)
        return false;

    sandbox->ran_out = true;
    AUTO(mem_free)
    char *line = mem_format("berth: killed process %ld: the sandbox passed its memory limit of "
                            "%" PRId64 " bytes\n",
                            victim, limit);
    send_log(sandbox, line, strlen(line));
    return true;
}

static char *last_line(const struct sandbox *sandbox)
{
    const char *output = buf_text(&sandbox->last_output);
    size_t length = sandbox->last_output.length;
    while (length > 0 && output[length - 1] == '\n')
        length--;
    size_t start = length;
    while (start > 0 && output[start - 1] != '\n')
        start--;
    AUTO(buf_free) struct buf words = {0};
    text_add_printable(&words, output + start, length - start, TEXT_ONE_LINE);
    return mem_strdup(buf_text(&words));
}

static void explain_exit(const struct spawner *spawner, struct sandbox *sandbox, bool ran)
{
    AUTO(mem_free) char *words = last_line(sandbox);
    int code = process_exit_code(sandbox->wait_status);
    if (!sandbox->ready && !ran && code < FIRST_SIGNAL_CODE)
        spawner->recipe->explain(words, &sandbox->cause);
    else if (code == FIRST_SIGNAL_CODE - 1 + SIGKILL &&
             (sandbox->ran_out || cgroup_ran_out(&spawner->cgroups, &sandbox->cgroup)))
        berth_fail(&sandbox->cause, BERTH_REASON_SANDBOX_EXITED,
                   "the sandbox was killed after reaching its memory limit; raise the class's "
                   "resources.limits.memory");
    else
        berth_fail(&sandbox->cause, BERTH_REASON_SANDBOX_EXITED,
                   "the sandbox exited with status %d%s%s%s", code,
                   sandbox->ready ? "" : " before it was ready", words[0] != '\0' ? ": " : "",
                   words);
}

static bool is_sandbox(const void *spawner, pid_t pid)
{
    map_each(entry, &((const struct spawner *)spawner)->sandboxes) {
        if (((const struct sandbox *)entry->value)->pid == pid)
            return true;
    }
    return false;
}

/* Whether `pid` is a child of the spawner, and no sandbox's own. */
static bool is_orphan(const struct spawner *spawner, pid_t pid)
{
    siginfo_t info;
    return pid > 0 && waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           !is_sandbox(spawner, pid);
}

void sandbox_reap(struct spawner *spawner, struct sandbox *sandbox)
{
    /* A leader that is not yet in the record is still in this group. It has run nothing, so the
     * wait for it is short. */
    kill(-sandbox->pid, SIGKILL);
    waitpid(sandbox->pid, sandbox->orphaned ? NULL : &sandbox->wait_status, 0);
    while (waitpid(-sandbox->pid, NULL, 0) > 0)
        continue;

    /* A keeper that was killed has left its processes to the spawner. */
    if (spawner->recipe->has_keeper && WIFSIGNALED(sandbox->wait_status))
        family_end(is_sandbox, spawner);

    /* The kernel lets a leader be reaped only when the rest of its namespace has gone. */
    struct record record = leader_read_record(spawner->recipe, sandbox->record_path);
    if (is_orphan(spawner, record.leader)) {
        sandbox->pid = record.leader;
        sandbox->orphaned = true;
        sandbox_kill(sandbox);
        return;
    }

    sandbox->pid = 0;
    sandbox_read_status(spawner, sandbox);
    while (sandbox_read_output(spawner, sandbox))
        continue;
    if (sandbox->stopped)
        berth_fail(&sandbox->cause, BERTH_REASON_SANDBOX_EXITED, "the sandbox was stopped");
    else if (sandbox->cause.reason == NULL)
        explain_exit(spawner, sandbox, record.ran);
    if (spawner->recipe->tidy != NULL)
        spawner->recipe->tidy(&sandbox->job);
    finish(spawner, sandbox);
}

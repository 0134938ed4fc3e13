#include "actors/launcher/local/link.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actors/launcher/bwrap/program.h"
#include "proto/reasons.h"
#include "runtime/base/fd.h"
#include "runtime/io/process.h"
#include "runtime/io/stream.h"

struct link {
    struct stream *stream; /* NULL once closed. */
    struct buf input;
    bool reading; /* If it is closed meanwhile, on_data frees it. */
    char *last_words;
    const struct link_events *events;
    void *user;
};

static void pass_variable(struct strlist *variables, const char *name)
{
    const char *value = getenv(name);
    if (value != NULL)
        strlist_addf(variables, "%s=%s", name, value);
}

static pid_t start_spawner(const char *mode, const struct launcher *launcher,
                           const struct launcher_env *env, int fd, struct berth_error *err)
{
    AUTO(strlist_free) struct strlist argv = {0};
    strlist_addf(&argv, "%s/berth-spawner", env->program_dir);
    const char *const args[] = {SPAWN_VERSION, mode, launcher->name, env->state_dir,
                                env->program_dir};
    for (size_t i = 0; i < COUNT(args); i++)
        strlist_add(&argv, args[i]);

    AUTO(strlist_free) struct strlist variables = {0};
    strlist_add(&variables, "PATH=/usr/bin:/bin");
    pass_variable(&variables, "HOME");
    pass_variable(&variables, BWRAP_VARIABLE);
    pass_variable(&variables, RUNSC_VARIABLE);

    struct process_options options = {
        .argv = argv.items, .env = variables.items, .directory = "/", .stdio = {fd, fd, fd}};
    AUTO(berth_error_clear) struct berth_error cause = {0};
    pid_t pid = process_spawn(&options, &cause);
    if (pid < 0)
        return berth_fail(err, BERTH_REASON_LAUNCH_FAILED,
                          "%s; berth-spawner must be installed beside berth", cause.message);
    return pid;
}

static void link_free(struct link *link)
{
    buf_free(&link->input);
    free(link->last_words);
    free(link);
}

static void on_data(void *user, const char *bytes, size_t length)
{
    struct link *link = user;
    buf_add(&link->input, bytes, length);

    size_t done = 0;
    link->reading = true;
    while (link->stream != NULL) {
        AUTO(spawn_message_free) struct spawn_message message = {0};
        size_t used = spawn_decode(link->input.data + done, link->input.length - done, &message);
        if (used == 0)
            break;
        done += used;
        if (message.type == SPAWN_STRAY) {
            free(link->last_words);
            link->last_words = mem_strndup(message.bytes, message.length);
        }
        link->events->message(link->user, &message);
    }
    link->reading = false;

    buf_consume(&link->input, done);
    if (link->stream == NULL)
        link_free(link);
}

static void on_end(void *user)
{
    struct link *link = user;
    AUTO(mem_free) char *why = mem_take(&link->last_words);
    link->events->lost(link->user, why != NULL ? why : "berth-spawner ended without a word");
}

static void on_failed(void *user, UNUSED const struct berth_error *err)
{
    on_end(user);
}

static void on_reaped(UNUSED void *context, UNUSED int status)
{
}

struct link *local_link_open(uv_loop_t *loop, const struct launcher *launcher,
                             const struct launcher_env *env, const struct link_events *events,
                             void *user, struct berth_error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        berth_fail_errno(err, BERTH_REASON_LAUNCH_FAILED, "cannot start berth-spawner");
        return NULL;
    }
    AUTO(fd_close) int ours = ends[0];
    AUTO(fd_close) int theirs = ends[1];
    pid_t pid = start_spawner("serve", launcher, env, theirs, err);
    if (pid < 0)
        return NULL;
    process_watch(loop, pid, on_reaped, NULL);

    struct stream *stream = stream_open(loop, fd_take(&ours));
    if (stream == NULL) {
        berth_fail(err, BERTH_REASON_LAUNCH_FAILED, "cannot listen to berth-spawner");
        return NULL;
    }
    static const struct stream_events stream_events = {
        .data = on_data, .end = on_end, .failed = on_failed};
    struct link *link = mem_zalloc(sizeof *link);
    *link = (struct link){.stream = stream, .events = events, .user = user};
    stream_start(stream, &stream_events, link);
    return link;
}

void local_link_send(struct link *link, const struct spawn_message *message)
{
    AUTO(buf_free) struct buf bytes = {0};
    spawn_encode(&bytes, message);
    stream_write(link->stream, bytes.data, bytes.length);
}

void local_link_close(struct link *link)
{
    if (link == NULL)
        return;
    stream_close(mem_take(&link->stream));
    if (!link->reading)
        link_free(link);
}

void local_link_sweep(const struct launcher *launcher, const struct launcher_env *env)
{
    pid_t pid = start_spawner("sweep", launcher, env, -1, NULL);
    if (pid > 0)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

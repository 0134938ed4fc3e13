/* The child's stdin and stderr are one socket, by which its pass goes in and its log comes out. */
#include "actors/service/proxy_role.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "actors/service/files.h"
#include "actors/service/pass.h"
#include "actors/service/roles.h"
#include "runtime/base/fd.h"
#include "runtime/base/strlist.h"
#include "runtime/base/text.h"
#include "runtime/io/process.h"
#include "runtime/io/stream.h"

#define LOG_PREFIX "berth: "

enum {
    LINE_LIMIT = 4096
};

void proxy_role_start(struct actor_system *system, const struct station_options *options)
{
    prctl(PR_SET_DUMPABLE, 0);
    station_spawn(system, options);
}

char *proxy_child_begin(struct berth_error *err)
{
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    AUTO(buf_free) struct buf pass = {0};
    bool orphaned = fd_read_all(STDIN_FILENO, LINE_LIMIT, &pass) < 0 || pass.length == 0 ||
                    poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, 0) != 0;
    if (!orphaned)
        return buf_take(&pass);
    berth_fail(err, BERTH_REASON_GONE, "the service that this is a child of has ended");
    return NULL;
}

struct recipe {
    struct strlist argv, env;
    char *pass;
};

/* It lasts until the process is reaped, which may be after its supervisor has stopped. */
struct child {
    struct actor *supervisor;
    pid_t pid;
};

struct supervisor {
    struct child *child; /* NULL once it has been reaped. */
    int status;
    struct stream *stream; /* NULL once it has said all. */
    struct buf line;
};

static void fail_if_over(struct actor *self)
{
    const struct supervisor *supervisor = actor_state(self);
    if (supervisor->child != NULL || supervisor->stream != NULL)
        return;
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_GONE, "its process ended with status %d",
               process_exit_code(supervisor->status));
    actor_fail(self, &err);
}

static void on_reaped(void *context, int status)
{
    AUTO(mem_free) struct child *child = context;
    if (child->supervisor == NULL)
        return;
    struct supervisor *supervisor = actor_state(child->supervisor);
    supervisor->child = NULL;
    supervisor->status = status;
    fail_if_over(child->supervisor);
}

static void on_data(void *self, const char *bytes, size_t length)
{
    struct buf *line = &((struct supervisor *)actor_state(self))->line;
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] != '\n')
            buf_add_char(line, bytes[i]);
        if (bytes[i] != '\n' && line->length < LINE_LIMIT)
            continue;
        const char *text = buf_text(line);
        actor_log(self, "%s", text + (text_starts_with(text, LOG_PREFIX) ? strlen(LOG_PREFIX) : 0));
        buf_truncate(line, 0);
    }
}

static void on_end(void *self)
{
    stream_close(mem_take(&((struct supervisor *)actor_state(self))->stream));
    fail_if_over(self);
}

static void on_failed(void *self, const struct berth_error *err UNUSED)
{
    on_end(self);
}

static int launch(struct actor *self, const struct recipe *recipe, struct berth_error *err)
{
    static const struct stream_events events = {on_data, on_end, .failed = on_failed};
    struct supervisor *supervisor = actor_state(self);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot make a socket");
    AUTO(fd_close) int theirs = ends[1];
    supervisor->stream = stream_open(actor_loop(self), ends[0]);
    if (supervisor->stream == NULL)
        return berth_fail(err, BERTH_REASON_INTERNAL, "cannot poll a socket");
    stream_start(supervisor->stream, &events, self);
    stream_write(supervisor->stream, recipe->pass, strlen(recipe->pass));
    stream_end(supervisor->stream);

    const struct process_options options = {recipe->argv.items, recipe->env.items, "/",
                                            .stdio = {theirs, -1, theirs}};
    pid_t pid = process_spawn(&options, err);
    if (pid < 0)
        return -1;
    supervisor->child = mem_zalloc(sizeof *supervisor->child);
    *supervisor->child = (struct child){self, pid};
    process_watch(actor_loop(self), pid, on_reaped, supervisor->child);
    return 0;
}

static void start(struct actor *self, const void *recipe)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (launch(self, recipe, &err) < 0)
        actor_fail(self, &err);
}

static void stop(struct actor *self)
{
    struct supervisor *supervisor = actor_state(self);
    if (supervisor->child != NULL) {
        supervisor->child->supervisor = NULL;
        kill(supervisor->child->pid, SIGKILL);
    }
    stream_close(supervisor->stream);
    buf_free(&supervisor->line);
}

static const struct actor_kind supervisor_kind = {"supervisor", sizeof(struct supervisor),
                                                  .start = start, .stop = stop};

static void recipe_free(void *args)
{
    struct recipe *recipe = args;
    strlist_free(&recipe->argv);
    strlist_free(&recipe->env);
    free(recipe->pass);
    free(recipe);
}

struct actor_ref proxy_child_spawn(struct actor_system *system, const char *program_dir,
                                   const char *url, const char *secret)
{
    static const char *const inherited[] = {"SSL_CERT_FILE", "SSL_CERT_DIR"};
    struct recipe *recipe = mem_zalloc(sizeof *recipe);
    recipe->pass = pass_make(secret, role_name(ROLE_PROXY));
    strlist_addf(&recipe->argv, "%s/" SERVICE_PROGRAM, program_dir);
    strlist_add(&recipe->argv, "proxy");
    strlist_addf(&recipe->argv, "--join=%s", url);
    strlist_add(&recipe->env, "LC_ALL=C"); /* With none at all, it would be given this process's. */
    for (size_t i = 0; i < COUNT(inherited); i++)
        if (getenv(inherited[i]) != NULL)
            strlist_addf(&recipe->env, "%s=%s", inherited[i], getenv(inherited[i]));

    const struct actor_options options = {role_name(ROLE_PROXY), .supervised = true, .args = recipe,
                                          .free_args = recipe_free};
    return actor_system_spawn(system, &supervisor_kind, &options);
}

/* It has one thread and forks only to start a program, so it goes on working at the sandbox's
 * process limit. What it sets up here lasts as long as the process. */
#include "tools/codegen/init/init.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "runtime/io/process.h"
#include "tools/codegen/init/child.h"
#include "tools/codegen/init/guest.h"
#include "tools/codegen/init/options.h"
#include "tools/codegen/init/pod.h"
#include "tools/codegen/init/port.h"
#include "tools/codegen/init/request.h"
#include "tools/codegen/serve.h"

struct init {
    struct init_options options;
    uv_loop_t loop;
    uv_signal_t child_ended, asked_to_end;
    struct jobs jobs;
    pid_t server;
    int proxy_fd;
    size_t silent_ports;
};

static void report(struct init *init, const char *line)
{
    if (dprintf(init->options.status_fd, "%s\n", line) < 0)
        _exit(EXIT_FAILURE); /* Whoever started the sandbox is gone, so nobody would stop it. */
    fd_close(&init->options.status_fd);
}

static void report_failure(struct init *init, const struct berth_error *err)
{
    AUTO(mem_free) char *message = text_printable(err->message, TEXT_ONE_LINE);
    fprintf(stderr, "berth-codegen: %s\n", message);
    if (berth_error_is(err, BERTH_REASON_OVERLOADED) || berth_error_is(err, BERTH_REASON_INTERNAL))
        return; /* Another start may go better. */
    if (init->options.status_fd < 0)
        return; /* A guest has only its output. */
    AUTO(mem_free) char *line = mem_format("error %s", message);
    report(init, line);
}

static void set_up_process(void)
{
    /* The tools run as the same user. This keeps them from its descriptors and its memory. */
    prctl(PR_SET_DUMPABLE, 0);
    /* Orphans come here even where there is no PID namespace. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    process_unblock_signals();
}

static int limit_processes(int most, struct berth_error *err)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NPROC, &limit);
    if (most == 0 || (rlim_t)most > limit.rlim_max)
        return 0;
    if (setrlimit(RLIMIT_NPROC, &(struct rlimit){(rlim_t)most, (rlim_t)most}) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot limit processes");
    return 0;
}

static int listen_for_proxy(struct init *init, struct berth_error *err)
{
    const struct endpoint loopback = {.host = "127.0.0.1", .port = init->options.proxy_port};
    init->proxy_fd = loopback.port != 0 ? socket_listen(&loopback, err) : -1;
    return loopback.port != 0 && init->proxy_fd < 0 ? -1 : 0;
}

static pid_t start_built_in(int listen_fd, struct berth_error *err)
{
    pid_t pid = fork();
    if (pid < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot start the server");
    if (pid > 0)
        return pid;

    const int kept = STDERR_FILENO + 1;
    if (listen_fd != kept && dup3(listen_fd, kept, O_CLOEXEC) < 0)
        _exit(EXIT_FAILURE);
    closefrom(kept + 1);
    _exit(codegen_serve(kept));
}

/* The path of a server that berth has put beside this program, or NULL. */
static char *find_supplied(const char *name)
{
    AUTO(mem_free) char *own = realpath("/proc/self/exe", NULL);
    if (own == NULL || strchr(name, '/') != NULL)
        return NULL;
    AUTO(mem_free) char *path = mem_format("%.*s/%s", (int)(strrchr(own, '/') - own), own, name);
    return access(path, X_OK) == 0 ? mem_take(&path) : NULL;
}

static pid_t start_server(struct init_options *options, struct berth_error *err)
{
    if (options->command == NULL) {
        AUTO(fd_close) int listen_fd = fd_take(&options->ports[0].fd);
        return start_built_in(listen_fd, err);
    }
    AUTO(mem_free) char *supplied = find_supplied(options->command[0]);
    AUTO(strlist_free) struct strlist argv = {0};
    strlist_add(&argv, supplied != NULL ? supplied : options->command[0]);
    for (char **word = options->command + 1; *word != NULL; word++)
        strlist_add(&argv, *word);
    const struct process_options server = {
        .argv = argv.items,
        .stdio = {-1, STDOUT_FILENO, STDERR_FILENO},
    };
    return process_spawn(&server, err);
}

static void on_child_ended(uv_signal_t *handle, UNUSED int number)
{
    struct init *init = handle->data;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == init->server)
            child_end_all(process_exit_code(status));
        jobs_reaped(&init->jobs, pid, status);
    }
}

static void on_asked_to_end(UNUSED uv_signal_t *handle, int number)
{
    child_end_all(process_exit_code(number));
}

/* A pod and a guest say that they are ready by opening their channel. */
static void become_ready(struct init *init)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    enum init_setting setting = init->options.setting;
    if (setting == INIT_LOCAL) {
        report(init, "ready");
    } else if ((setting == INIT_POD ? pod_open : guest_open)(&init->options, &init->jobs, &err) <
               0) {
        report_failure(init, &err);
        child_end_all(EXIT_FAILURE);
    }
}

static void on_port_answered(void *user)
{
    struct init *init = user;
    if (--init->silent_ports == 0)
        become_ready(init);
}

static void await_port(struct init *init, uint16_t number)
{
    init->silent_ports++;
    port_await(&init->loop, number, on_port_answered, init);
}

/* The built-in server's socket is listening already, so only a command's ports are waited for. */
static int serve_ports(struct init *init, struct berth_error *err)
{
    for (size_t i = 0; i < init->options.port_count; i++) {
        const struct init_port *port = &init->options.ports[i];
        if (port->fd >= 0 && port_relay(&init->loop, port->fd, port->number, err) < 0)
            return -1;
        if (init->options.command != NULL && init->options.front_port == 0)
            await_port(init, port->number);
    }
    if (init->options.front_port != 0)
        await_port(init, init->options.front_port);
    return 0;
}

/* All that the server must find done, or inherit. */
static int settle_in(struct init *init, struct berth_error *err)
{
    struct init_options *options = &init->options;
    if (options->setting == INIT_POD && pod_enter(options, err) < 0)
        return -1;
    if (options->setting == INIT_GUEST && guest_enter(options, err) < 0)
        return -1;
    return limit_processes(options->max_processes, err) < 0 ? -1 : listen_for_proxy(init, err);
}

static void keep_watch(struct init *init)
{
    uv_signal_init(&init->loop, &init->child_ended);
    init->child_ended.data = init;
    uv_signal_start(&init->child_ended, on_child_ended, SIGCHLD);
    on_child_ended(&init->child_ended, SIGCHLD); /* The server may have ended already. */
    if (init->options.setting == INIT_POD) {
        uv_signal_init(&init->loop, &init->asked_to_end);
        uv_signal_start(&init->asked_to_end, on_asked_to_end, SIGTERM);
        pod_guard(&init->options.pod, &init->loop);
    }
}

static int start(struct init *init, struct berth_error *err)
{
    struct init_options *options = &init->options;
    init->server = settle_in(init, err) == 0 ? start_server(options, err) : -1;
    if (init->server < 0)
        return -1;

    int failure = uv_loop_init(&init->loop);
    if (failure < 0)
        return berth_fail(err, BERTH_REASON_INTERNAL, "cannot start: %s", uv_strerror(failure));
    init->jobs = (struct jobs){.loop = &init->loop, .terminals_fd = options->terminals_fd};
    if (options->setting == INIT_LOCAL &&
        requests_serve(options->channel_fd, &init->jobs, init->proxy_fd, options->front_port, err) <
            0)
        return -1;
    if (serve_ports(init, err) < 0)
        return -1;
    keep_watch(init);
    if (init->silent_ports == 0)
        become_ready(init);
    return 0;
}

int init_main(int argc, char **argv)
{
    set_up_process();
    struct init init = {0};
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (init_options_parse(argc, argv, &init.options, &err) == 0 && start(&init, &err) == 0)
        uv_run(&init.loop, UV_RUN_DEFAULT);
    else
        report_failure(&init, &err);
    init_options_free(&init.options);
    return EXIT_FAILURE;
}

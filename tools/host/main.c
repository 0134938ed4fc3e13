/* berth-host: what runs in a provider's sandbox. With --init it is berth-codegen's first process.
 */
#include <fcntl.h>
#include <nss.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proto/omnia.h"
#include "proto/tunnel/frame.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "runtime/io/process.h"
#include "tools/codegen/finder/finder.h"
#include "tools/codegen/init/init.h"
#include "tools/host/serve.h"

#define CONNECTED "connected\n"

enum {
    EXIT_USAGE = 2,
    REPORT_LIMIT = 64 << 10,
};

static const char usage[] =
    "Usage: berth-host [--detach]\n"
    "\n"
    "Dials a berth service, and runs a sandbox's server for it. berth starts it in each sandbox "
    "at\n"
    "a remote provider. It replaces what is in the workspace, and runs whatever the service says.\n"
    "\n"
    "  --detach    return once it has connected, and leave it running\n"
    "  --version\n"
    "  --help\n"
    "\n"
    "It reads " TUNNEL_URL_VARIABLE ", " OMNIGENT_TOKEN_VARIABLE ", " OMNIGENT_ID_VARIABLE
    ", " OMNIGENT_NAME_VARIABLE ",\n" TUNNEL_CA_VARIABLE " and the usual proxy variables.\n";

/* Returns in the child, with a pipe to report on. The parent exits with the outcome of that. */
static int detach(void)
{
    int ends[2];
    pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid < 0) {
        perror("berth-host: cannot detach");
        _exit(EXIT_FAILURE);
    }
    close(ends[pid == 0 ? 0 : 1]);
    if (pid > 0) {
        struct buf report = {0};
        fd_read_all(ends[0], REPORT_LIMIT, &report);
        fputs(buf_text(&report), stderr);
        _exit(text_equal(buf_text(&report), CONNECTED) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    setsid();
    AUTO(fd_close) int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    return ends[1];
}

static void on_connected(void *user)
{
    int *report = user;
    dprintf(*report, CONNECTED);
    if (*report != STDERR_FILENO)
        close(*report);
    *report = STDERR_FILENO;
}

static void set_up_process(void)
{
    /* The tools may run as the same user. This keeps them from the token in its memory. */
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGPIPE, SIG_IGN);
    process_unblock_signals();
    process_raise_limit(RLIMIT_NOFILE);
    /* These two are part of glibc. Any other that the image names would have to be loaded. */
    __nss_configure_lookup("hosts", "files dns");
}

int main(int argc, char **argv)
{
    const char *word = argc > 1 ? argv[1] : NULL;
    if (text_equal(word, "--init"))
        return init_main(argc, argv);
    if (text_equal(word, FINDER_FLAG))
        finder_main(argv + 2);
    if (text_equal(word, "--help") || text_equal(word, "--version")) {
        fputs(text_equal(word, "--help") ? usage : "berth-host " BERTH_VERSION "\n", stdout);
        return EXIT_SUCCESS;
    }
    if (argc > 2 || (word != NULL && !text_equal(word, "--detach"))) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }

    int report = word != NULL ? detach() : STDERR_FILENO;
    struct settings settings = {0};
    struct berth_error err = {0};
    if (settings_take(&settings, &err) == 0) {
        set_up_process();
        if (host_serve(&settings, on_connected, &report, &err) == 0)
            _exit(EXIT_SUCCESS);
    }
    dprintf(report, "berth-host: %s\n", text_printable(err.message, TEXT_ONE_LINE));
    _exit(EXIT_FAILURE); /* A thread may still be resolving a name. */
}

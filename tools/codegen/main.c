/* berth-codegen: the MCP server in a sandbox, and with --init the sandbox's first process. */
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "tools/codegen/finder/finder.h"
#include "tools/codegen/init/init.h"
#include "tools/codegen/serve.h"
#include "tools/server/server.h"

enum {
    EXIT_USAGE = 2
};

static const char usage[] =
    "Usage: berth-codegen [-addr ADDRESS] [-workspace DIR]\n"
    "\n"
    "Serves tools that read, edit and run code over MCP: Streamable HTTP on /mcp, HTTP+SSE on\n"
    "/sse, and a health check on /healthz. berth starts it in each sandbox. By itself it confines\n"
    "no command and checks no credential: whoever can connect runs commands as this user.\n"
    "\n"
    "  -addr ADDRESS    IP:PORT, :PORT (every interface) or unix:PATH; default :8080\n"
    "  -workspace DIR   the directory that the tools work in; default /workspace\n"
    "  -version\n"
    "  -help\n";

/* Returns the status to exit with, or -1. */
static int serve(const char *address, const char *workspace, struct berth_error *err)
{
    AUTO(fd_close) int directory = open(workspace, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "-workspace %s", workspace);
    AUTO(server_socket_close) struct server_socket socket = {0};
    AUTO(fd_close)
    int fd = server_socket_open(&socket, address, "berth-codegen", "run commands", err);
    if (fd < 0)
        return -1;
    if (fchdir(directory) < 0)
        return berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "-workspace %s", workspace);
    return codegen_serve(fd_take(&fd));
}

int main(int argc, char **argv)
{
    if (argc > 1 && text_equal(argv[1], "--init"))
        return init_main(argc, argv);
    if (argc > 1 && text_equal(argv[1], FINDER_FLAG))
        finder_main(argv + 2);

    static const struct option options[] = {
        {"addr", required_argument, NULL, 'a'},
        {"workspace", required_argument, NULL, 'w'},
        {"version", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const char *address = ":8080", *workspace = "/workspace";
    int option;
    while ((option = getopt_long_only(argc, argv, "+", options, NULL)) == 'a' || option == 'w')
        *(option == 'a' ? &address : &workspace) = optarg;
    if (option == 'h' || option == 'v') {
        fputs(option == 'h' ? usage : "berth-codegen " BERTH_VERSION "\n", stdout);
        return EXIT_SUCCESS;
    }
    if (option != -1 || optind < argc) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }

    AUTO(berth_error_clear) struct berth_error err = {0};
    int status = serve(address, workspace, &err);
    return status >= 0 ? status : server_report("berth-codegen", &err);
}

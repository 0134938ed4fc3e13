/* berth-codegen: the MCP server in a sandbox, and with --init the sandbox's first process. */
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "runtime/io/socket.h"
#include "tools/codegen/init/init.h"
#include "tools/codegen/serve.h"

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

static int announce(int fd, const struct endpoint *asked, struct berth_error *err)
{
    AUTO(endpoint_free) struct endpoint bound = {0};
    if (asked->socket_path == NULL && socket_local_endpoint(fd, &bound, err) < 0)
        return -1;
    AUTO(mem_free) char *address = endpoint_format(asked->socket_path != NULL ? asked : &bound);
    fprintf(stderr, "berth-codegen: listening on %s\n", address);
    if (!socket_is_local(fd))
        fputs("berth-codegen: warning: whoever can reach that address can run commands\n", stderr);
    return 0;
}

/* Returns the status to exit with, or -1. */
static int serve(const char *address, const char *workspace, struct berth_error *err)
{
    AUTO(endpoint_free) struct endpoint endpoint = {0};
    if (endpoint_parse(address, &endpoint, err) < 0)
        return berth_fail_context(err, "-addr");
    if (endpoint.tls || endpoint.prefix != NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "-addr: give HOST:PORT or unix:PATH");
    AUTO(fd_close) int origin = open(".", O_PATH | O_CLOEXEC);
    AUTO(fd_close) int directory = open(workspace, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "-workspace %s", workspace);
    AUTO(fd_close) int fd = socket_listen(&endpoint, err);
    if (fd < 0)
        return -1;

    int status = -1;
    if (fchdir(directory) < 0)
        berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "-workspace %s", workspace);
    else if (announce(fd, &endpoint, err) == 0)
        status = codegen_serve(fd_take(&fd));
    if (endpoint.socket_path != NULL)
        unlinkat(origin, endpoint.socket_path, 0);
    return status;
}

int main(int argc, char **argv)
{
    if (argc > 1 && text_equal(argv[1], "--init"))
        return init_main(argc, argv);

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
    if (status >= 0)
        return status;
    AUTO(mem_free) char *message = text_printable(err.message, TEXT_ONE_LINE);
    fprintf(stderr, "berth-codegen: %s\n", message);
    return EXIT_FAILURE;
}

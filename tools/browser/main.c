/* berth-browser: the MCP server in a browser sandbox.
 *
 * serve.c gives calls their turns, and bridge.c takes each to the engine: agent-browser, and the
 * Chromium that it starts with a profile. While the browser is signed in, session.c looks at it
 * through devtools.c, to learn what must be scrubbed. The tools are defined in proto/browser. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/browser/places.h"
#include "tools/browser/serve.h"
#include "tools/server/server.h"

enum {
    EXIT_USAGE = 2
};

static const char usage[] =
    "Usage: berth-browser [FLAGS]\n"
    "\n"
    "Serves tools that drive Chromium over MCP: Streamable HTTP on /mcp, HTTP+SSE on /sse, and a\n"
    "health check on /healthz. berth starts it in a browser sandbox. By itself it confines "
    "nothing\n"
    "and checks no credential. It uses $HTTPS_PROXY, and trusts the CAs in $SSL_CERT_FILE.\n"
    "\n"
    "  -addr ADDRESS            IP:PORT, :PORT (every interface) or unix:PATH; default :8080\n"
    "  -allow-screenshots       even while signed in, though a picture cannot be scrubbed\n"
    "  -storage-state FILE      sign in with it at the first call, and DELETE it; may be repeated\n"
    "  -signed-out-url PATTERN  an address that means the session has ended; may be repeated\n"
    "  -agent-browser PATH      default " BROWSER_AGENT "\n"
    "  -chromium PATH           default " BROWSER_CHROMIUM "\n"
    "  -version\n"
    "  -help\n";

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

static void add_lines(struct strlist *list, const char *text)
{
    AUTO(mem_free) char *copy = mem_strdup(text);
    for (char *rest = copy; rest != NULL;)
        strlist_add(list, strsep(&rest, "\n"));
}

static void read_environment(struct settings *settings)
{
    settings->proxy = variable("HTTPS_PROXY");
    if (settings->proxy == NULL)
        settings->proxy = variable("https_proxy");
    settings->trusted = variable("SSL_CERT_FILE");
    add_lines(&settings->states, variable(BROWSER_STATES_VARIABLE));
    add_lines(&settings->signed_out_urls, variable(BROWSER_SIGNED_OUT_VARIABLE));
    settings->states_are_sent = settings->states.count > 0;
}

/* Returns the first option that is no setting, or -1 at their end. */
static int read_flags(int argc, char **argv, struct settings *settings, const char **address)
{
    static const struct option options[] = {
        {"addr", required_argument, NULL, 'a'},
        {"allow-screenshots", no_argument, NULL, 'p'},
        {"storage-state", required_argument, NULL, 's'},
        {"signed-out-url", required_argument, NULL, 'o'},
        {"agent-browser", required_argument, NULL, 'b'},
        {"chromium", required_argument, NULL, 'c'},
        {"version", no_argument, NULL, 'v'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (;;) {
        int option = getopt_long_only(argc, argv, "+", options, NULL);
        switch (option) {
        case 'a':
            *address = optarg;
            break;
        case 'p':
            settings->allow_screenshots = true;
            break;
        case 's':
            if (!strlist_has(&settings->states, optarg))
                strlist_add(&settings->states, optarg);
            break;
        case 'o':
            strlist_add(&settings->signed_out_urls, optarg);
            break;
        case 'b':
            settings->agent = optarg;
            break;
        case 'c':
            settings->chromium = optarg;
            break;
        default:
            return option;
        }
    }
}

static void settings_free(struct settings *settings)
{
    strlist_free(&settings->states);
    strlist_free(&settings->signed_out_urls);
}

int main(int argc, char **argv)
{
    AUTO(settings_free)
    struct settings settings = {.agent = BROWSER_AGENT, .chromium = BROWSER_CHROMIUM};
    const char *address = ":8080";
    read_environment(&settings);
    int option = read_flags(argc, argv, &settings, &address);
    if (option == 'h' || option == 'v') {
        fputs(option == 'h' ? usage : BROWSER_PROGRAM " " BERTH_VERSION "\n", stdout);
        return EXIT_SUCCESS;
    }
    if (option != -1 || optind < argc) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }

    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(server_socket_close) struct server_socket socket = {0};
    int fd = server_socket_open(&socket, address, BROWSER_PROGRAM, "use the browser", &err);
    if (fd < 0 || browser_serve(fd, &settings, &err) < 0)
        return server_report(BROWSER_PROGRAM, &err);
    return EXIT_SUCCESS;
}

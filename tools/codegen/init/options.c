#include "tools/codegen/init/options.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/text.h"

/* Returns the number that `text` holds before the character `end`, or -1. */
static int parse_number(const char *text, char end, int most)
{
    char *rest;
    long number = strtol(text, &rest, 10);
    return rest != text && *rest == end && number >= 0 && number <= most ? (int)number : -1;
}

static bool parse_fd(const char *text, int *fd)
{
    *fd = parse_number(text, '\0', INT_MAX);
    return fcntl(*fd, F_SETFD, FD_CLOEXEC) == 0;
}

static bool parse_port(const char *text, struct init_port *port)
{
    const char *fd = strchr(text, '=');
    int number = parse_number(text, fd != NULL ? '=' : '\0', UINT16_MAX);
    *port = (struct init_port){(uint16_t)number, .fd = -1};
    return number > 0 && (fd == NULL || parse_fd(fd + 1, &port->fd));
}

static bool parse_pod_option(const char *name, char *value, struct init_pod *pod)
{
    const struct {
        const char *name;
        char **value;
    } texts[] = {{"--pod", &pod->address},
                 {"--lock", &pod->lock},
                 {"--report", &pod->report},
                 {"--await", &pod->await},
                 {"--inode", &pod->inode}};
    for (size_t i = 0; i < COUNT(texts); i++) {
        if (text_equal(name, texts[i].name)) {
            *texts[i].value = value;
            return true;
        }
    }
    int number = parse_number(value, '\0', UINT16_MAX);
    pod->channel_port = (uint16_t)number;
    return text_equal(name, "--listen") && number > 0;
}

static bool parse_option(const char *name, char *value, struct init_options *out)
{
    if (text_equal(name, "--status"))
        return parse_fd(value, &out->status_fd);
    if (text_equal(name, "--channel"))
        return parse_fd(value, &out->channel_fd);
    if (text_equal(name, "--max-processes")) {
        out->max_processes = parse_number(value, '\0', INT_MAX);
        return out->max_processes > 0;
    }
    if (text_equal(name, "--proxy")) {
        int number = parse_number(value, '\0', UINT16_MAX);
        out->proxy_port = (uint16_t)number;
        return number > 0;
    }
    if (text_equal(name, "--port"))
        return parse_port(value, &out->ports[out->port_count++]);
    return parse_pod_option(name, value, &out->pod);
}

int init_options_parse(int argc, char **argv, struct init_options *out, struct berth_error *err)
{
    *out = (struct init_options){.status_fd = -1, .channel_fd = -1};
    out->ports = mem_array((size_t)argc, sizeof *out->ports);
    for (int i = 2; i < argc && out->command == NULL; i += 2) {
        char *value = i + 1 < argc ? argv[i + 1] : "";
        if (text_equal(argv[i], "--") && i + 1 < argc)
            out->command = &argv[i + 1];
        else if (!parse_option(argv[i], value, out))
            return berth_fail(err, BERTH_REASON_BAD_REQUEST, "bad option for --init: %s %s",
                              argv[i], value);
    }
    const struct init_pod *pod = &out->pod;
    if (pod->address != NULL &&
        (pod->channel_port == 0 || pod->lock == NULL || pod->report == NULL))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "--pod needs --listen, --lock and --report");
    if (pod->address == NULL && (out->status_fd < 0 || out->channel_fd < 0))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "--init needs --status and --channel");
    if (out->command == NULL && out->port_count == 0)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "--init needs a port or a command");
    return 0;
}

void init_options_free(struct init_options *options)
{
    mem_free(&options->ports);
}

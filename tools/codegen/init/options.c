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

static bool parse_text_option(const char *name, char *value, struct init_options *out)
{
    const struct {
        const char *name;
        char **value;
    } texts[] = {{"--pod", &out->pod.address},      {"--lock", &out->pod.lock},
                 {"--report", &out->pod.report},    {"--await", &out->pod.await},
                 {"--inode", &out->pod.inode},      {"--filter", &out->guest.filter},
                 {"--preload", &out->guest.preload}};
    for (size_t i = 0; i < COUNT(texts); i++) {
        if (text_equal(name, texts[i].name)) {
            *texts[i].value = value;
            return true;
        }
    }
    return false;
}

static bool parse_port_option(const char *name, const char *value, struct init_options *out)
{
    const struct {
        const char *name;
        uint16_t *value;
    } ports[] = {{"--proxy", &out->proxy_port},
                 {"--listen", &out->pod.channel_port},
                 {"--front", &out->front_port},
                 {"--guest", &out->guest.channel_port}};
    int number = parse_number(value, '\0', UINT16_MAX);
    for (size_t i = 0; number > 0 && i < COUNT(ports); i++) {
        if (text_equal(name, ports[i].name)) {
            *ports[i].value = (uint16_t)number;
            return true;
        }
    }
    return false;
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
    if (text_equal(name, "--terminals"))
        return parse_fd(value, &out->terminals_fd);
    if (text_equal(name, "--port"))
        return parse_port(value, &out->ports[out->port_count++]);
    return parse_text_option(name, value, out) || parse_port_option(name, value, out);
}

static const char *find_missing(const struct init_options *options)
{
    const struct init_pod *pod = &options->pod;
    if (options->setting == INIT_POD &&
        (pod->channel_port == 0 || pod->lock == NULL || pod->report == NULL))
        return "--pod needs --listen, --lock and --report";
    if (options->setting == INIT_GUEST && options->guest.filter == NULL)
        return "--guest needs --filter";
    if (options->setting == INIT_LOCAL && (options->status_fd < 0 || options->channel_fd < 0))
        return "--init needs --status and --channel";
    return options->command == NULL && options->port_count == 0 ? "--init needs a port or a command"
                                                                : NULL;
}

int init_options_parse(int argc, char **argv, struct init_options *out, struct berth_error *err)
{
    *out = (struct init_options){.status_fd = -1, .channel_fd = -1, .terminals_fd = -1};
    out->ports = mem_array((size_t)argc, sizeof *out->ports);
    for (int i = 2; i < argc && out->command == NULL; i += 2) {
        char *value = i + 1 < argc ? argv[i + 1] : "";
        if (text_equal(argv[i], "--") && i + 1 < argc)
            out->command = &argv[i + 1];
        else if (!parse_option(argv[i], value, out))
            return berth_fail(err, BERTH_REASON_BAD_REQUEST, "bad option for --init: %s %s",
                              argv[i], value);
    }
    if (out->pod.address != NULL)
        out->setting = INIT_POD;
    else if (out->guest.channel_port != 0)
        out->setting = INIT_GUEST;
    const char *missing = find_missing(out);
    return missing != NULL ? berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s", missing) : 0;
}

void init_options_free(struct init_options *options)
{
    mem_free(&options->ports);
}

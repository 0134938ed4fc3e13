/* berth mcp: sets up the executor of actors/session, and runs it. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "actors/service/files.h"
#include "actors/session/executor.h"
#include "proto/duration.h"
#include "runtime/actor/system.h"
#include "runtime/io/process.h"
#include "runtime/io/socket.h"
#include "tools/berth/channel/pump.h"
#include "tools/berth/commands.h"
#include "tools/berth/listen.h"
#include "tools/berth/output.h"
#include "tools/berth/places.h"
#include "tools/berth/secrets.h"
#include "tools/berth/target.h"

#define TOOL_CACHE "tools" /* In the state directory. */

enum {
    MOST_CONVERSATIONS = 100000
};

// clang-format off
static const struct flag origin_flag = {"allow-origin", .value = "ORIGIN", .repeats = true,
    .help = "Admit web pages from there, besides loopback's"};
static const struct flag limit_flag = {"max-conversations", .value = "N",
    .help = "How many may be open (default: 256)"};
static const struct flag expiry_flag = {"conversation-timeout", .value = "DURATION",
    .help = "End one that is idle for so long (default: 2h)"};
// clang-format on

/* All that the executor's options point to. */
struct setup {
    struct target target;
    struct client client;
    struct rotation *rotation;
    struct listen_options listen;
    struct strlist sandboxes;
    struct tls *service_tls;
    json_t *identity;
    char *content_root, *cache_dir;
    struct executor_http http;
    struct executor_options options;
};

static void setup_free(struct setup *setup)
{
    rotation_stop(&setup->rotation);
    target_free(&setup->target);
    client_close(&setup->client);
    listen_options_free(&setup->listen);
    strlist_free(&setup->sandboxes);
    tls_free(setup->service_tls);
    json_decref(setup->identity);
    free(setup->content_root);
    free(setup->cache_dir);
    endpoint_free(&setup->options.settings.service.endpoint);
}

/* The flags of --listen. */

/* As a browser writes it, since the two are compared as they are. */
static bool is_origin(const char *text)
{
    const char *host = strstr(text, "://");
    return host != NULL && host > text && host[3] != '\0' && strpbrk(host + 3, "/*?# ") == NULL;
}

static int parse_http(const struct args *args, struct executor_http *http, struct berth_error *err)
{
    const struct flag *const flags[] = {&origin_flag, &limit_flag, &expiry_flag};
    for (size_t i = 0; i < COUNT(flags); i++)
        if (args_has(args, flags[i]) && !args_has(args, &listen_flag))
            return usage_fail(err, "--%s needs --listen", flags[i]->name);

    http->origins = args_list(args, &origin_flag);
    for (size_t i = 0; i < http->origins->count; i++)
        if (!is_origin(http->origins->items[i]))
            return usage_fail(err, "--allow-origin %s: write SCHEME://HOST[:PORT], with no path",
                              http->origins->items[i]);

    char *end;
    http->conversation_limit = strtoul(args_text(args, &limit_flag, "256"), &end, 10);
    if (*end != '\0' || http->conversation_limit < 1 ||
        http->conversation_limit > MOST_CONVERSATIONS)
        return usage_fail(err, "--max-conversations takes a number from 1 to %d",
                          MOST_CONVERSATIONS);
    if (!duration_parse(args_text(args, &expiry_flag, "2h"), &http->conversation_idle_ms) ||
        http->conversation_idle_ms == 0)
        return usage_fail(err, "--conversation-timeout takes a duration, such as 30m or 8h");
    return 0;
}

static int announce(const struct executor_http *http, struct berth_error *err)
{
    bool tls = http->tls != NULL;
    AUTO(endpoint_free) struct endpoint bound = {0};
    if (socket_local_endpoint(http->fd, &bound, err) < 0)
        return -1;
    AUTO(mem_free) char *address = endpoint_format(&bound);
    AUTO(mem_free) char *url = mem_format("%s://%s/mcp", tls ? "https" : "http", address);
    if (!tls && !socket_is_local(http->fd))
        listen_warn_exposed(url);
    output_line("listening on %s", url);
    return output_flush(err);
}

static int start_listening(struct setup *setup, struct berth_error *err)
{
    if (client_call(&setup->client, "GET", "/v1/whoami", NULL, &setup->identity, err) < 0)
        return -1;
    const char *namespace = setup->target.key.namespace;
    namespace = namespace != NULL ? namespace : json_get_text(setup->identity, "namespace");
    setup->http.namespace = namespace != NULL ? namespace : BERTH_DEFAULT_NAME;
    setup->http.tls = setup->listen.tls;
    setup->options.http = &setup->http;
    process_raise_limit(RLIMIT_NOFILE);

    setup->http.announce = announce;
    setup->http.fd = socket_listen(&setup->listen.endpoint, err);
    return setup->http.fd < 0 ? -1 : 0;
}

/* The sessions' settings. */

/* With a NULL `name`, the registry's first. */
static int choose_sandbox(const struct sandbox_listing *listing, const char *name,
                          struct strlist *chosen, struct berth_error *err)
{
    const struct listed_sandbox *sandbox = sandbox_listing_find(listing, name, err);
    if (sandbox == NULL)
        return -1;
    if (sandbox->problem != NULL)
        output_note("sandbox %s cannot be used yet: %s", sandbox->name, sandbox->problem);
    if (!strlist_has(chosen, sandbox->name))
        strlist_add(chosen, sandbox->name);
    return 0;
}

/* A wrong name is refused now, rather than at the model's first call. */
static int choose_sandboxes(const struct strlist *names, struct setup *setup,
                            struct berth_error *err)
{
    AUTO(sandbox_listing_free) struct sandbox_listing listing = {0};
    if (target_resolve_runtime(&setup->target, &setup->client, err) < 0 ||
        client_list(&setup->client, &setup->target.key, &listing, err) < 0)
        return -1;

    if (names->count == 0)
        return choose_sandbox(&listing, NULL, &setup->sandboxes, err);
    for (size_t i = 0; i < names->count; i++)
        if (choose_sandbox(&listing, names->items[i], &setup->sandboxes, err) < 0)
            return -1;
    return 0;
}

static int revive(const void *client, struct berth_error *err)
{
    return client_ensure_service(client, err);
}

static int describe_service(struct setup *setup, struct service_access *access,
                            struct berth_error *err)
{
    const struct client *client = &setup->client;
    if (endpoint_parse(client->address, &access->endpoint, err) < 0)
        return -1;
    if (access->endpoint.tls) {
        setup->service_tls = tls_client_new(client->ca_file, err);
        if (setup->service_tls == NULL)
            return -1;
    }
    access->tls = setup->service_tls;
    access->token = client->token;
    access->token_file = client->token_file;
    access->revive = client->state_dir != NULL ? revive : NULL;
    access->revive_context = client;
    setup->rotation = rotation_start(client, &setup->target.overrides);
    access->refresh_context = setup->rotation;
    access->refresh = setup->rotation != NULL ? rotation_fill : NULL;
    return 0;
}

static char *find_cache_dir(void)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(mem_free) char *state_dir = places_state_dir(&err);
    if (state_dir != NULL)
        return mem_format("%s/" TOOL_CACHE, state_dir);
    output_note("lists of tools are not cached: %s", err.message);
    return NULL;
}

static void note(const char *line)
{
    output_note("%s", line);
}

static int open_stdio(uv_loop_t *loop, struct stream **input, struct stream **output,
                      struct berth_error *err)
{
    *output = pump_output(loop, STDOUT_FILENO, err);
    *input = *output != NULL ? pump_input(loop, err) : NULL;
    if (*input != NULL)
        return 0;
    stream_close(*output);
    return -1;
}

static int fill_options(struct setup *setup, struct berth_error *err)
{
    const struct target *target = &setup->target;
    if (setup->client.state_dir != NULL)
        setup->content_root = mem_format("%s/" SERVICE_CONTENT, setup->client.state_dir);
    setup->cache_dir = find_cache_dir();
    setup->options.session = target->own_session ? NULL : target->key.session;
    setup->options.open_stdio = open_stdio;
    setup->options.settings = (struct session_settings){
        .namespace = target->key.namespace,
        .runtime = target->key.runtime,
        .sandboxes = &setup->sandboxes,
        .overrides = &target->overrides,
        .content_root = setup->content_root,
        .cache_dir = setup->cache_dir,
        .note = note,
    };
    return describe_service(setup, &setup->options.settings.service, err);
}

static int execute(struct executor_options *options, struct berth_error *err)
{
    struct actor_system *system =
        actor_system_new(&(struct actor_system_options){.threads = 1}, err);
    if (system == NULL)
        return -1;
    signal(SIGPIPE, SIG_IGN); /* A client that has closed stderr must not cut a release short. */
    actor_system_spawn(system, &executor_kind, &(struct actor_options){.args = options});
    int status = actor_system_wait(system);
    actor_system_free(system);
    return status;
}

static int run(const struct args *args, struct berth_error *err)
{
    AUTO(setup_free) struct setup setup = {0};
    if (target_parse(args, &setup.target, err) < 0 || parse_http(args, &setup.http, err) < 0 ||
        listen_options_parse(args, &setup.listen, err) < 0 || client_open(&setup.client, err) < 0 ||
        choose_sandboxes(args_list(args, &sandboxes_flag), &setup, err) < 0 ||
        fill_options(&setup, err) < 0)
        return -1;
    if (setup.listen.wanted && start_listening(&setup, err) < 0)
        return -1;
    return execute(&setup.options, err);
}

const struct command mcp_command = {
    .name = "mcp",
    .summary = "Give an MCP client the tools of a sandbox",
    .description =
        "Serves MCP on stdin and stdout, or with --listen on /mcp, /sse and /ws, where\n"
        "each request needs a token from `berth token`. The first call starts a sandbox.\n"
        "\n"
        "Without --session each conversation has sandboxes of its own, which are released\n"
        "when it ends; stderr then says where the work was synced. With --session they\n"
        "stay, for the next conversation that names it.\n",
    .examples = "berth mcp --from .\n"
                "berth mcp --session fix-42 --sandbox codegen --sandbox docs\n"
                "berth mcp --listen 8080\n",
    .flags =
        (const struct flag *const[]){TARGET_SESSION_FLAGS, &sandboxes_flag, TARGET_OVERRIDE_FLAGS,
                                     LISTEN_FLAGS, &origin_flag, &limit_flag, &expiry_flag, NULL},
    .run = run,
};

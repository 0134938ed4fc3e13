/* Boxlite, hosted or `boxlite serve`: a REST API, with a WebSocket for a command's output. */
#include "actors/launcher/providers/boxlite/wire.h"
#include "actors/launcher/providers/rest.h"
#include "proto/base64.h"
#include "runtime/base/random.h"
#include "runtime/web/transfer.h"

#define URL "BOXLITE_REST_URL"
/* Boxlite refuses an upload to a mount, which /tmp is, so a file goes here first. */
#define LANDING "/var/tmp/"
#define UPLOAD "berth-upload"

enum {
    SMALLEST_MEMORY = 128 << 20,
    HANDSHAKE_KEY_BYTES = 16,
    MOVE_TIMEOUT_S = 30,
};

static const struct rest_states box_states = {
    .subject = "box",
    .key = "status",
    .good = (const char *const[]){"running", NULL},
    .bad = (const char *const[]){"failed", "stopping", "stopped", NULL},
};

static const struct rest_states command_states = {
    .subject = "command",
    .key = "status",
    .good = (const char *const[]){"completed", "killed", NULL},
    .bad = (const char *const[]){"timed_out", NULL},
};

/* A server of one's own may need no key. */
static void open_api(struct rest *rest)
{
    rest_open(rest, provider_setting(URL, ""));
    rest_enter(rest, "/v1/", NULL);
    const char *key = provider_setting("BOXLITE_API_KEY", NULL);
    if (key != NULL)
        rest_add_header(rest, "Authorization", "Bearer %s", key);
}

/* The server says where the account's boxes are. */
static int find_boxes(struct provider_call *call, json_t *memo, struct berth_error *err)
{
    if (json_object_get(memo, "boxes") != NULL)
        return 0;
    AUTO(rest_close) struct rest api = {.call = call};
    open_api(&api);
    AUTO(json_drop) json_t *me = rest_fetch(&api, &(struct rest_request){.path = "me"}, err);
    if (me == NULL || provider_need_text(me, "sub", err) == NULL)
        return -1;
    const char *prefix = json_get_text(me, "path_prefix");
    bool plain = prefix == NULL || prefix[0] == '\0';
    json_object_set_new(memo, "boxes",
                        plain ? json_string("boxes") : json_sprintf("%s/boxes", prefix));
    return 0;
}

static int open_boxes(struct rest *rest, json_t *memo, struct berth_error *err)
{
    if (find_boxes(rest->call, memo, err) < 0)
        return -1;
    open_api(rest);
    rest_enter(rest, json_get_text(memo, "boxes"), NULL);
    return 0;
}

static int open_box(struct rest *rest, struct provider_sandbox *sandbox, struct berth_error *err)
{
    if (open_boxes(rest, sandbox->memo, err) < 0)
        return -1;
    rest_enter(rest, "/", sandbox->id != NULL ? sandbox->id : sandbox->name);
    return 0;
}

static int boxlite_prepare(struct provider_call *call, const struct provider_plan *plan UNUSED,
                           struct provider_sandbox *sandbox, struct berth_error *err)
{
    return find_boxes(call, sandbox->memo, err);
}

/* An empty list allows everything. */
static json_t *network(const struct provider_plan *plan)
{
    json_t *hosts = json_array();
    for (size_t i = 0; i < plan->allowed_count; i++)
        json_array_append_new(hosts, json_text(plan->allowed[i].host));
    /* clang-format off */
    return json_pack("{s:{s:s, s:o}, s:{s:s}}",
                     "outbound", "mode", "enabled", "allow_net", hosts,
                     "inbound", "mode", "disabled");
    /* clang-format on */
}

/* A box stops when its main command ends. */
static json_t *describe(const struct provider_plan *plan, const char *name)
{
    /* clang-format off */
    json_t *body = json_pack("{s:s, s:o, s:[s], s:[s], s:s, s:i, s:o}",
                             "name", name,
                             "image", json_text(plan->image),
                             "entrypoint", "sleep",
                             "cmd", "infinity",
                             "user", "0:0",
                             "auto_stop", 0,
                             "network", network(plan));
    /* clang-format on */
    bool tiny = plan->memory_bytes > 0 && plan->memory_bytes < SMALLEST_MEMORY;
    rest_set_units(body, "memory_mib", tiny ? SMALLEST_MEMORY : plan->memory_bytes, 1 << 20);
    rest_set_units(body, "cpus", plan->cpu_millis, 1000);
    rest_set_units(body, "disk_size_gb", json_get_int(plan->options, "diskGb", 0), 1);
    return body;
}

static int boxlite_provision(struct provider_call *call, const struct provider_plan *plan,
                             struct provider_sandbox *sandbox, struct berth_error *err)
{
    AUTO(rest_close) struct rest api = {.call = call};
    if (open_boxes(&api, sandbox->memo, err) < 0)
        return -1;
    AUTO(json_drop) json_t *body = describe(plan, sandbox->name);
    struct rest_request create = {"POST", .json = body, .timeout_s = REST_SLOW_S};
    AUTO(json_drop) json_t *created = rest_fetch(&api, &create, err);
    if (rest_take_id(sandbox, created, "box_id", err) < 0)
        return -1;

    /* The hosted service starts a box by itself, and may call a second start a conflict. */
    rest_enter(&api, "/", sandbox->id);
    struct rest_request start = {"POST", "/start", .timeout_s = REST_SLOW_S, .repeatable = true,
                                 .tolerated = 409};
    if (rest_tell(&api, &start, err) < 0)
        return -1;
    AUTO(json_drop) json_t *running = rest_await(&api, &box_states, err);
    return running != NULL ? 0 : -1;
}

static size_t on_frames(char *bytes, size_t one UNUSED, size_t length, void *attachment)
{
    return attachment_read(attachment, bytes, length) ? length : 0;
}

/* libcurl hands over what follows a 101 as a body. That is all it takes, since nothing need be
 * sent: the server allows a client 45 s of silence. Returns whether it saw the command exit. */
static bool attach(const struct rest *execution, int timeout_s, struct provider_result *result)
{
    char key[HANDSHAKE_KEY_BYTES];
    random_bytes(key, sizeof key);
    AUTO(buf_free) struct buf encoded = {0};
    base64_encode(&encoded, key, sizeof key);
    AUTO(mem_free) char *url = mem_format("%s/attach", execution->url.data);
    const struct http_header headers[] = {
        {"Connection", "Upgrade"},
        {"Upgrade", "websocket"},
        {"Sec-WebSocket-Version", "13"},
        {"Sec-WebSocket-Key", encoded.data},
        execution->headers[0], /* The key, if there is one. */
        {0},
    };
    struct web_request request = {
        .url = url, .headers = headers, .timeout_ms = timeout_s * INT64_C(1000)};

    AUTO(attachment_free) struct attachment attachment = {.result = result};
    AUTO(transfer_close) struct transfer transfer = {0};
    transfer_open(&transfer, &request, false);
    curl_easy_setopt(transfer.easy, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(transfer.easy, CURLOPT_FORBID_REUSE, 1L);
    curl_easy_setopt(transfer.easy, CURLOPT_WRITEFUNCTION, on_frames);
    curl_easy_setopt(transfer.easy, CURLOPT_WRITEDATA, &attachment);
    AUTO(http_response_free) struct http_response response = {0};
    AUTO(berth_error_clear) struct berth_error cause = {0};
    provider_perform(execution->call, &transfer, &response, &cause);
    if (attachment.exited)
        return true;

    const char *why = attachment.fault != NULL ? attachment.fault : cause.message;
    buf_printf(&result->output, "(some output may be missing: %s)",
               why != NULL ? why : "the WebSocket ended early");
    return false;
}

static int boxlite_exec(struct provider_call *call, struct provider_sandbox *sandbox,
                        const struct provider_command *command, struct provider_result *result,
                        struct berth_error *err)
{
    AUTO(rest_close) struct rest api = {.call = call};
    if (open_box(&api, sandbox, err) < 0)
        return -1;
    /* clang-format off */
    AUTO(json_drop) json_t *body = json_pack("{s:o, s:o, s:o, s:i}",
                                             "command", json_text(command->argv[0]),
                                             "args", rest_words(command->argv + 1),
                                             "env", rest_env(command->env),
                                             "timeout_seconds", command->timeout_s);
    /* clang-format on */
    struct rest_request request = {"POST", "/exec", .json = body};
    AUTO(json_drop) json_t *started = rest_fetch(&api, &request, err);
    const char *id = started != NULL ? provider_need_text(started, "execution_id", err) : NULL;
    if (id == NULL)
        return -1;

    rest_enter(&api, "/executions/", id);
    if (attach(&api, command->timeout_s + REST_GRACE_S, result))
        return 0;
    AUTO(json_drop) json_t *ended = rest_await(&api, &command_states, err);
    return ended != NULL ? rest_take_status(result, ended, "exit_code", err) : -1;
}

static int move_upload(struct provider_call *call, struct provider_sandbox *sandbox,
                       const char *path, struct berth_error *err)
{
    static const char upload[] = LANDING UPLOAD;
    struct provider_command move = {(const char *const[]){"mv", upload, path, NULL},
                                    .timeout_s = MOVE_TIMEOUT_S};
    struct provider_result result = {0};
    int outcome = boxlite_exec(call, sandbox, &move, &result, err);
    AUTO(mem_free) char *words = provider_quote(result.output.data, result.output.length);
    buf_free(&result.output);
    if (outcome == 0 && result.status != 0)
        return berth_fail(err, BERTH_REASON_PROVIDER_FAILED, "mv ended with status %d: %s",
                          result.status, words);
    return outcome;
}

static int boxlite_put(struct provider_call *call, struct provider_sandbox *sandbox,
                       const char *path, const struct buf *content, struct berth_error *err)
{
    AUTO(rest_close) struct rest api = {.call = call};
    if (open_box(&api, sandbox, err) < 0)
        return -1;
    rest_enter(&api, "/files?path=", LANDING);
    AUTO(buf_free) struct buf archive = {0};
    tar_write_one(&archive, UPLOAD, content);
    struct rest_request upload = {"PUT", .body = &archive, .type = "application/x-tar",
                                  .timeout_s = REST_SLOW_S, .repeatable = true};
    return rest_tell(&api, &upload, err) < 0 ? -1 : move_upload(call, sandbox, path, err);
}

static int boxlite_terminate(struct provider_call *call, struct provider_sandbox *sandbox,
                             struct berth_error *err)
{
    AUTO(rest_close) struct rest api = {.call = call};
    return open_box(&api, sandbox, err) < 0 ? -1 : rest_delete(&api, "?force=true", err);
}

const struct provider boxlite_provider = {
    .name = "boxlite",
    .title = "Boxlite",
    .summary = "a virtual machine on a Boxlite server",
    .credentials = (const char *const[]){URL, NULL},
    .options = (const struct provider_option[]){{"diskGb", PROVIDER_COUNT}, {0}},
    .takes_image = true,
    .narrows_network = true,
    .token_lifetime_s = REST_WEEK_S,
    .prepare = boxlite_prepare,
    .provision = boxlite_provision,
    .put = boxlite_put,
    .exec = boxlite_exec,
    .terminate = boxlite_terminate,
};

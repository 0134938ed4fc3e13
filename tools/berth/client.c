#include "tools/berth/client.h"

#include <fcntl.h>
#include <string.h>

#include "actors/service/files.h"
#include "proto/api/error.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "runtime/http/bearer.h"
#include "runtime/http/client.h"
#include "tools/berth/autostart.h"
#include "tools/berth/places.h"

enum {
    APPLY_TIMEOUT_MS = 5 * 60 * 1000,
    SYNC_TIMEOUT_MS = 3600 * 1000,
    ANSWER_LIMIT = 1 << 30, /* A listing of every claim can be large. */
};

/* Finding the service. */

static int set_token(struct client *client, const char *text, size_t length, const char *source,
                     struct berth_error *err)
{
    client->token = bearer_parse(text, length);
    if (client->token == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "%s does not hold a token; `berth token` makes one", source);
    return 0;
}

static int read_token(struct client *client, const struct client_settings *settings,
                      struct berth_error *err)
{
    const char *token = settings->token.value, *file = settings->token_file.value;
    if (token != NULL)
        return set_token(client, token, strlen(token), settings->token.name, err);
    if (file == NULL)
        return 0;

    AUTO(buf_free) struct buf text = {0};
    if (fd_read_file(AT_FDCWD, file, BEARER_FILE_LIMIT, &text) < 0)
        return berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "%s: cannot read %s",
                                settings->token_file.name, file);
    client->token_file = mem_strdup(file);
    return set_token(client, buf_text(&text), text.length, file, err);
}

static struct client_setting variable(const char *name)
{
    return (struct client_setting){name, places_env(name)};
}

struct client_settings client_environment(void)
{
    return (struct client_settings){.url = variable("BERTH_URL"),
                                    .token = variable("BERTH_TOKEN"),
                                    .token_file = variable("BERTH_TOKEN_FILE"),
                                    .ca_file = variable("BERTH_CA_FILE")};
}

int client_locate_remote(struct client *client, const struct client_settings *settings,
                         struct berth_error *err)
{
    const char *url = settings->url.value;
    if (!text_starts_with(url, "http://") && !text_starts_with(url, "https://") &&
        !text_starts_with(url, "unix:"))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "%s must begin with https://, http:// or unix:", settings->url.name);
    AUTO(endpoint_free) struct endpoint endpoint = {0};
    if (endpoint_parse(url, &endpoint, err) < 0)
        return berth_fail_context(err, "%s", settings->url.name);

    size_t length = strlen(url);
    while (url[length - 1] == '/')
        length--;
    client->address = mem_strndup(url, length);
    client->ca_file = mem_strdup(settings->ca_file.value);
    client->url_name = settings->url.name;
    client->ca_name = settings->ca_file.name;
    return read_token(client, settings, err);
}

int client_locate(struct client *client, struct berth_error *err)
{
    const struct client_settings settings = client_environment();
    if (settings.url.value != NULL)
        return client_locate_remote(client, &settings, err);
    client->state_dir = places_state_dir(err);
    if (client->state_dir == NULL)
        return -1;
    client->address = mem_format("unix:%s/" SERVICE_API_SOCKET, client->state_dir);
    return 0;
}

int client_ensure_service(const struct client *client, struct berth_error *err)
{
    return client->state_dir != NULL ? autostart_service(client->state_dir, err) : 0;
}

int client_open(struct client *client, struct berth_error *err)
{
    return client_locate(client, err) < 0 ? -1 : client_ensure_service(client, err);
}

void client_close(struct client *client)
{
    mem_free(&client->address);
    mem_free(&client->state_dir);
    mem_free(&client->token);
    mem_free(&client->token_file);
    mem_free(&client->ca_file);
}

/* Requests. */

static int fetch(const struct client *client, const struct http_call_options *options,
                 struct http_response *response, struct berth_error *err)
{
    AUTO(endpoint_free) struct endpoint endpoint = {0};
    if (endpoint_parse(client->address, &endpoint, err) < 0)
        return -1;
    struct tls *tls = endpoint.tls ? tls_client_new(client->ca_file, err) : NULL;
    if (endpoint.tls && tls == NULL)
        return -1;
    int result = http_fetch(&endpoint, tls, options, response, err);
    tls_free(tls);
    return result;
}

/* Deleting a claim is a release, and either waits for a whole workspace to be copied. A new
 * session waits for its provider. */
static int64_t timeout_ms(const char *method, const char *path)
{
    if (text_equal(method, "DELETE") || text_equal(path, "/v1/sandboxes/promote") ||
        text_equal(path, "/v1/sandboxes/release") || text_equal(path, "/v1/sessions"))
        return SYNC_TIMEOUT_MS;
    return text_equal(path, "/v1/resources") ? APPLY_TIMEOUT_MS : CLIENT_TIMEOUT_MS;
}

int client_fail_stuck(const char *state_dir, struct berth_error *err)
{
    return berth_fail(err, BERTH_REASON_TIMEOUT,
                      "the service did not answer in time; if it is stuck, kill the process that "
                      "%s/" SERVICE_LOCK " names, which loses no work",
                      state_dir);
}

static int add_remedy(const struct client *client, struct berth_error *err)
{
    if (err == NULL)
        return -1;
    if (client->state_dir != NULL && berth_error_is(err, BERTH_REASON_TIMEOUT))
        return client_fail_stuck(client->state_dir, err);
    if (client->state_dir != NULL)
        return berth_fail(err, err->reason, "lost the service (%s); see %s/" SERVICE_LOG,
                          err->message, client->state_dir);
    bool untrusted = berth_error_is(err, BERTH_REASON_TLS);
    return berth_fail(err, err->reason, "no answer from %s: %s; check %s%s%s", client->address,
                      err->message, client->url_name, untrusted ? " and " : "",
                      untrusted ? client->ca_name : "");
}

int client_send(const struct client *client, const char *method, const char *path,
                const json_t *body, json_t **answer, struct berth_error *err)
{
    AUTO(buf_free) struct buf text = {0};
    AUTO(mem_free) char *bearer = bearer_authorization(client->token, client->token_file);
    struct http_header headers[3] = {{0}};
    size_t header_count = 0;
    if (body != NULL) {
        json_write(&text, body);
        headers[header_count++] = (struct http_header){"Content-Type", "application/json"};
    }
    if (bearer != NULL)
        headers[header_count++] = (struct http_header){"Authorization", bearer};
    struct http_call_options options = {
        .method = method,
        .target = path,
        .headers = headers,
        .body = text.data,
        .body_length = (int64_t)text.length,
        .limit = ANSWER_LIMIT,
        .timeout_ms = timeout_ms(method, path),
    };

    AUTO(http_response_free) struct http_response response = {0};
    if (fetch(client, &options, &response, err) < 0)
        return add_remedy(client, err);
    if (response.status == 401 && client->token == NULL)
        return berth_fail(err, BERTH_REASON_UNAUTHENTICATED,
                          "%s needs a token; set BERTH_TOKEN or BERTH_TOKEN_FILE", client->address);
    return api_answer_decode(response.status, buf_text(&response.body), response.body.length,
                             answer, err);
}

int client_call(const struct client *client, const char *method, const char *path, json_t *body,
                json_t **answer, struct berth_error *err)
{
    AUTO(json_drop) json_t *owned = body;
    AUTO(berth_error_clear) struct berth_error first = {0};
    if (client_send(client, method, path, owned, answer, &first) == 0)
        return 0;
    if (client->state_dir == NULL || !berth_error_is(&first, BERTH_REASON_UNREACHABLE))
        return berth_fail_copy(err, &first);

    /* The service has gone since the client was opened. Nothing was sent, so it can be now. */
    if (client_ensure_service(client, err) < 0)
        return -1;
    return client_send(client, method, path, owned, answer, err);
}

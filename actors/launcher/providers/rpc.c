#include "actors/launcher/providers/rpc.h"

#include <string.h>

#include "runtime/base/text.h"
#include "runtime/web/transfer.h"

enum {
    USUAL_TIMEOUT_S = 30,
    ANSWER_LIMIT = 16 << 20,
    OWN_HEADERS = 3,
};

void rpc_add_metadata(struct rpc *rpc, const char *name, const char *value)
{
    strlist_add(&rpc->metadata, name);
    strlist_add(&rpc->metadata, value);
}

void rpc_close(struct rpc *rpc)
{
    mem_free(&rpc->url);
    mem_free(&rpc->server_name);
    mem_free(&rpc->ca);
    mem_free(&rpc->cert);
    mem_free(&rpc->key);
    strlist_free(&rpc->metadata);
}

void rpc_request_free(struct rpc_request *request)
{
    buf_free(&request->message);
    buf_free(&request->answer);
}

static void open_transfer(struct transfer *transfer, const struct rpc *rpc,
                          const struct rpc_request *request)
{
    int timeout_s = request->timeout_s > 0 ? request->timeout_s : USUAL_TIMEOUT_S;
    AUTO(mem_free) char *timeout = mem_format("%dS", timeout_s);
    size_t pairs = rpc->metadata.count / 2;
    AUTO(mem_free)
    struct http_header *headers = mem_array(OWN_HEADERS + pairs + 1, sizeof *headers);
    headers[0] = (struct http_header){"content-type", "application/grpc"};
    headers[1] = (struct http_header){"te", "trailers"};
    headers[2] = (struct http_header){"grpc-timeout", timeout};
    for (size_t i = 0; i < pairs; i++)
        headers[OWN_HEADERS + i] =
            (struct http_header){rpc->metadata.items[2 * i], rpc->metadata.items[2 * i + 1]};

    AUTO(mem_free)
    char *url = mem_format("%s%s%s/%s", rpc->url, text_ends_with(rpc->url, "/") ? "" : "/",
                           rpc->service, request->method);
    AUTO(buf_free) struct buf body = {0};
    grpc_add_message(&body, &request->message);
    const struct web_request web = {
        .method = "POST",
        .url = url,
        .headers = headers,
        .body = body.data,
        .body_length = body.length,
        .tls = {.ca = rpc->ca, .cert = rpc->cert, .key = rpc->key, .server_name = rpc->server_name},
        .limit = ANSWER_LIMIT,
        .timeout_ms = 1000 * (int64_t)timeout_s,
        .repeatable = request->repeatable,
    };
    transfer_open(transfer, &web, false);
}

static void use_http2(CURL *easy, bool tls)
{
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION,
                     (long)(tls ? CURL_HTTP_VERSION_2TLS : CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE));
    curl_easy_setopt(easy, CURLOPT_HTTPPROXYTUNNEL, 1L);
    /* libcurl 7.88 fails a second call on a connection without TLS. */
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, (long)!tls);
}

/* An answer without a body has its trailers among its headers. */
static char *copy_trailer(CURL *easy, const char *name)
{
    struct curl_header *header;
    if (curl_easy_header(easy, name, 0, CURLH_HEADER | CURLH_TRAILER, -1, &header) != CURLHE_OK)
        return NULL;
    return mem_strdup(header->value);
}

/* A proxy in front of the server may answer in plain HTTP. Its 404 says nothing of a sandbox. */
static int fail_http(const struct http_response *response, struct berth_error *err)
{
    if (response->status == 404)
        return berth_fail(err, BERTH_REASON_BAD_ANSWER,
                          "the server does not speak gRPC (HTTP 404); check its URL");
    return provider_fail_status(response, err);
}

static int send_once(const struct rpc *rpc, struct rpc_request *request, struct berth_error *err)
{
    AUTO(transfer_close) struct transfer transfer = {0};
    open_transfer(&transfer, rpc, request);
    use_http2(transfer.easy, text_starts_with(rpc->url, "https://"));
    AUTO(http_response_free) struct http_response response = {0};
    if (provider_perform(rpc->call, &transfer, &response, err) < 0)
        return -1;

    AUTO(mem_free) char *status = copy_trailer(transfer.easy, "grpc-status");
    AUTO(mem_free) char *message = copy_trailer(transfer.easy, "grpc-message");
    if (status == NULL && response.status != 200)
        return fail_http(&response, err);
    struct protobuf body = {response.body.data, response.body.length};
    if (grpc_check_answer(status, message, body, err) < 0)
        return -1;
    request->answer = response.body;
    response.body = (struct buf){0};
    request->reply = body;
    if (!request->streamed && (!grpc_next_message(&body, &request->reply) || body.length > 0))
        return berth_fail(err, BERTH_REASON_BAD_ANSWER,
                          "the answer is garbled: it is not one message");
    return 0;
}

int rpc_send(const struct rpc *rpc, struct rpc_request *request, struct berth_error *err)
{
    buf_free(&request->answer);
    request->reply = (struct protobuf){0};
    if (!text_starts_with(rpc->url, "https://") && !text_starts_with(rpc->url, "http://"))
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "the server's URL must start with https:// or http://");
    AUTO(berth_error_clear) struct berth_error cause = {0};
    for (unsigned round = 0; send_once(rpc, request, &cause) < 0; round++) {
        if (request->if_found && berth_error_is(&cause, BERTH_REASON_NOT_FOUND))
            return 0;
        if (!provider_retries(rpc->call, round, request->repeatable, &cause))
            return berth_fail_copy(err, &cause);
    }
    return 0;
}

char *rpc_need_text(struct protobuf message, uint32_t field, const char *name,
                    struct berth_error *err)
{
    char *text = protobuf_get_text(message, field);
    if (text == NULL)
        berth_fail(err, BERTH_REASON_BAD_ANSWER, "the answer is garbled: it has no %s", name);
    return text;
}

void rpc_take_output(struct provider_result *result, struct protobuf message, uint32_t field)
{
    struct protobuf data = protobuf_get_bytes(message, field);
    if (data.length > 0)
        buf_add(&result->output, data.bytes, data.length);
}

int rpc_check_written(const struct provider_result *result, const char *path,
                      struct berth_error *err)
{
    if (result->status == 0)
        return 0;
    AUTO(mem_free) char *words = provider_quote(result->output.data, result->output.length);
    return berth_fail(err, BERTH_REASON_LAUNCH_FAILED, "%s could not be written (status %d): %s",
                      path, result->status, words);
}

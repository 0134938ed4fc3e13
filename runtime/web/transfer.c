#include "runtime/web/transfer.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/text.h"

enum {
    DEFAULT_LIMIT = 1 << 20,
    DEFAULT_TIMEOUT_MS = 30 * 1000,
};

static int status_of(const struct transfer *transfer)
{
    long status = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

static bool is_streaming(const struct transfer *transfer)
{
    return transfer->streamed && status_of(transfer) / 100 == 2;
}

bool transfer_has_piece(const struct transfer *transfer)
{
    return transfer->body.length > 0 && is_streaming(transfer);
}

static size_t on_body(char *bytes, size_t one UNUSED, size_t length, void *context)
{
    struct transfer *transfer = context;
    if (!is_streaming(transfer) && length > transfer->limit - transfer->body.length) {
        berth_fail(&transfer->refusal, BERTH_REASON_TOO_LARGE,
                   "the answer is past the limit of %zu bytes", transfer->limit);
        return 0;
    }
    buf_add(&transfer->body, bytes, length);
    return length;
}

/* libcurl keeps every header of an answer, however many there are. */
static size_t on_header(char *bytes UNUSED, size_t one UNUSED, size_t length, void *context)
{
    struct transfer *transfer = context;
    long so_far = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_HEADER_SIZE, &so_far);
    if ((size_t)so_far + length <= HTTP_HEAD_LIMIT)
        return length;
    berth_fail(&transfer->refusal, BERTH_REASON_TOO_LARGE,
               "the answer's headers are past the limit of %d bytes", HTTP_HEAD_LIMIT);
    return 0;
}

static void set_headers(struct transfer *transfer, const struct http_header *headers)
{
    transfer->headers = curl_slist_append(NULL, "Expect:");
    for (; headers != NULL && headers->name != NULL; headers++) {
        AUTO(buf_free) struct buf line = {0};
        if (!http_header_write(&line, headers->name, headers->value)) {
            berth_fail(&transfer->refusal, BERTH_REASON_BAD_REQUEST,
                       "the header %s holds a character that cannot be sent", headers->name);
            return;
        }
        buf_truncate(&line, line.length - strlen("\r\n"));
        transfer->headers = curl_slist_append(transfer->headers, line.data);
    }
    curl_easy_setopt(transfer->easy, CURLOPT_HTTPHEADER, transfer->headers);
}

static void set_pem(CURL *easy, CURLoption option, const char *pem)
{
    if (pem != NULL)
        curl_easy_setopt(easy, option,
                         (&(struct curl_blob){(void *)pem, strlen(pem), CURL_BLOB_COPY}));
}

static void set_trust(CURL *easy, const struct web_tls *tls)
{
    const char *file = getenv("SSL_CERT_FILE");
    const char *directory = getenv("SSL_CERT_DIR");
    if (tls->ca != NULL || file != NULL || directory != NULL) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, tls->ca == NULL ? file : NULL);
        curl_easy_setopt(easy, CURLOPT_CAPATH, tls->ca == NULL ? directory : NULL);
    }
    set_pem(easy, CURLOPT_CAINFO_BLOB, tls->ca);
    set_pem(easy, CURLOPT_SSLCERT_BLOB, tls->cert);
    set_pem(easy, CURLOPT_SSLKEY_BLOB, tls->key);
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, tls->insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, tls->insecure ? 0L : 2L);
}

/* libcurl checks a certificate against the URL's host, so the URL gets the server's name, and the
 * connection a detour to the real host. */
static void set_renamed_url(struct transfer *transfer, const char *text, const char *name)
{
    CURLU *url = curl_url();
    char *host = NULL;
    char *renamed = NULL;
    if (curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK &&
        curl_url_get(url, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
        curl_url_set(url, CURLUPART_HOST, name, 0) == CURLUE_OK &&
        curl_url_get(url, CURLUPART_URL, &renamed, 0) == CURLUE_OK) {
        AUTO(mem_free) char *detour = mem_format("::%s:", host);
        transfer->detour = curl_slist_append(NULL, detour);
        curl_easy_setopt(transfer->easy, CURLOPT_CONNECT_TO, transfer->detour);
        curl_easy_setopt(transfer->easy, CURLOPT_URL, renamed);
    } else {
        berth_fail(&transfer->refusal, BERTH_REASON_BAD_REQUEST,
                   "the URL or the server's name, %s, is malformed", name);
    }
    curl_free(host);
    curl_free(renamed);
    curl_url_cleanup(url);
}

static void set_method(struct transfer *transfer, const struct web_request *request)
{
    const char *method = request->method != NULL ? request->method : "GET";
    if (!http_is_token(method))
        berth_fail(&transfer->refusal, BERTH_REASON_BAD_REQUEST, "that is not an HTTP method");
    if (request->body != NULL) {
        curl_easy_setopt(transfer->easy, CURLOPT_POSTFIELDSIZE_LARGE,
                         (curl_off_t)request->body_length);
        curl_easy_setopt(transfer->easy, CURLOPT_COPYPOSTFIELDS, request->body);
    }
    if (text_equal(method, "HEAD"))
        curl_easy_setopt(transfer->easy, CURLOPT_NOBODY, 1L);
    curl_easy_setopt(transfer->easy, CURLOPT_CUSTOMREQUEST, method);
    bool repeatable =
        request->repeatable || text_equal(method, "GET") || text_equal(method, "HEAD");
    curl_easy_setopt(transfer->easy, CURLOPT_FRESH_CONNECT, (long)!repeatable);
}

void transfer_open(struct transfer *transfer, const struct web_request *request, bool streamed)
{
    CURL *easy = transfer->easy = curl_easy_init();
    if (easy == NULL)
        abort();
    transfer->streamed = streamed;
    transfer->limit = request->limit != 0 ? request->limit : DEFAULT_LIMIT;
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    /* With a connection for each call, one that has gone silent takes no others with it. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* Cancelling does not wait for a resolver. */
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "berth");
    curl_easy_setopt(easy, CURLOPT_PROXY, request->proxy);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS,
                     (long)(request->timeout_ms > 0 ? request->timeout_ms : DEFAULT_TIMEOUT_MS));
    if (request->tls.server_name != NULL)
        set_renamed_url(transfer, request->url, request->tls.server_name);
    else
        curl_easy_setopt(easy, CURLOPT_URL, request->url);
    set_trust(easy, &request->tls);
    set_method(transfer, request);
    set_headers(transfer, request->headers);
}

void transfer_close(struct transfer *transfer)
{
    curl_easy_cleanup(transfer->easy);
    curl_slist_free_all(transfer->headers);
    curl_slist_free_all(transfer->detour);
    buf_free(&transfer->body);
    berth_error_clear(&transfer->refusal);
}

/* One allocation: the array, and behind it the texts. */
static struct http_header *copy_headers(CURL *easy)
{
    size_t count = 0;
    size_t size = 0;
    struct curl_header *each = NULL;
    for (; (each = curl_easy_nextheader(easy, CURLH_HEADER, -1, each)) != NULL; count++)
        size += strlen(each->name) + strlen(each->value) + 2;

    struct http_header *headers = mem_zalloc((count + 1) * sizeof *headers + size);
    char *cursor = (char *)(headers + count + 1);
    for (size_t i = 0; (each = curl_easy_nextheader(easy, CURLH_HEADER, -1, each)) != NULL; i++) {
        headers[i].name = cursor;
        cursor = stpcpy(cursor, each->name) + 1;
        headers[i].value = cursor;
        cursor = stpcpy(cursor, each->value) + 1;
    }
    return headers;
}

static const char *reason_for(CURL *easy, CURLcode code)
{
    long sent = 0;
    curl_easy_getinfo(easy, CURLINFO_REQUEST_SIZE, &sent);
    if (sent > 0)
        return code == CURLE_OPERATION_TIMEDOUT ? BERTH_REASON_TIMEOUT : BERTH_REASON_GONE;
    switch (code) {
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
        return BERTH_REASON_BAD_REQUEST;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
        return BERTH_REASON_TLS;
    default:
        return BERTH_REASON_UNREACHABLE;
    }
}

int transfer_outcome(struct transfer *transfer, CURLcode code, struct http_response *out,
                     struct berth_error *err)
{
    if (transfer->refusal.reason != NULL)
        return berth_fail_copy(err, &transfer->refusal);
    if (code != CURLE_OK)
        return berth_fail(err, reason_for(transfer->easy, code), "%s",
                          transfer->detail[0] != '\0' ? transfer->detail
                                                      : curl_easy_strerror(code));
    curl_off_t declared = HTTP_UNKNOWN_LENGTH;
    curl_easy_getinfo(transfer->easy, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &declared);
    *out = (struct http_response){status_of(transfer), copy_headers(transfer->easy), declared,
                                  transfer->body};
    transfer->body = (struct buf){0};
    return 0;
}

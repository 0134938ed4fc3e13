/* OpenSSL works on memory here: ciphertext passes between its buffers and the inner stream. */
#include "runtime/io/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/io/stream_backend.h"

enum {
    RECORD_SIZE = 16 << 10,
    SLICE_SIZE = 64 << 10, /* How much is encrypted, or decrypted, before it is passed on. */
};

struct tls_context {
    struct tls tls;
    SSL_CTX *openssl;
};

struct tls_stream {
    struct stream stream;
    struct stream *inner;
    SSL *ssl;
    struct buf early; /* Written before the handshake was over. */
    bool established;
    const char *input; /* Ciphertext that OpenSSL has yet to take, while the inner stream calls. */
    size_t input_length;
    struct buf output; /* And that it has made. */
};

/* A BIO over those members. OpenSSL's own memory BIO would copy and wipe each byte once more. */

static int carrier_read(BIO *bio, char *out, size_t size, size_t *length)
{
    struct tls_stream *self = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    *length = size < self->input_length ? size : self->input_length;
    if (*length == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(out, self->input, *length);
    self->input += *length;
    self->input_length -= *length;
    return 1;
}

static int carrier_write(BIO *bio, const char *bytes, size_t length, size_t *written)
{
    buf_add(&((struct tls_stream *)BIO_get_data(bio))->output, bytes, length);
    *written = length;
    return 1;
}

static long carrier_control(BIO *bio UNUSED, int command, long number UNUSED, void *pointer UNUSED)
{
    return command == BIO_CTRL_FLUSH;
}

static BIO_METHOD *carrier_method; /* A constant, but OpenSSL lets it be made only at run time. */

static void carrier_define(void)
{
    carrier_method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "stream");
    if (carrier_method == NULL)
        abort(); /* Out of memory, as in mem.h. */
    BIO_meth_set_read_ex(carrier_method, carrier_read);
    BIO_meth_set_write_ex(carrier_method, carrier_write);
    BIO_meth_set_ctrl(carrier_method, carrier_control);
}

static void carrier_attach(struct tls_stream *self)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, carrier_define);
    BIO *bio = BIO_new(carrier_method);
    if (bio == NULL)
        abort();
    BIO_set_data(bio, self);
    SSL_set_bio(self->ssl, bio, bio);
}

/* Takes the earliest cause from OpenSSL's queue, and empties that. */
static const char *openssl_cause(void)
{
    unsigned long code = ERR_get_error();
    ERR_clear_error();
    const char *text = ERR_SYSTEM_ERROR(code) ? strerrordesc_np(ERR_GET_REASON(code))
                                              : ERR_reason_error_string(code);
    return text != NULL ? text : "unknown error";
}

static void send_ciphertext(struct tls_stream *self)
{
    if (self->output.length > 0)
        stream_write(self->inner, self->output.data, self->output.length);
    buf_truncate(&self->output, 0);
}

static void fail(struct tls_stream *self)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    const char *cause = openssl_cause();
    long verdict = SSL_get_verify_result(self->ssl);
    if (verdict != X509_V_OK)
        berth_fail(&err, BERTH_REASON_TLS, "the server's certificate is not trusted: %s",
                   X509_verify_cert_error_string(verdict));
    else
        berth_fail(&err, BERTH_REASON_TLS, "TLS failed: %s", cause);
    send_ciphertext(self);
    stream_report_failure(&self->stream, &err);
}

static bool encrypt_part(struct tls_stream *self, const char *bytes, size_t length)
{
    for (size_t done = 0; done < length; done += SLICE_SIZE) {
        if (done > 0)
            send_ciphertext(self);
        int slice = (int)(length - done < SLICE_SIZE ? length - done : SLICE_SIZE);
        if (SSL_write(self->ssl, bytes + done, slice) != slice)
            return false;
    }
    return true;
}

static void tls_write(struct stream *stream, const struct iovec *parts, size_t count)
{
    struct tls_stream *self = (struct tls_stream *)stream;
    for (size_t i = 0; i < count; i++) {
        if (!self->established) {
            buf_add(&self->early, parts[i].iov_base, parts[i].iov_len);
        } else if (!encrypt_part(self, parts[i].iov_base, parts[i].iov_len)) {
            fail(self);
            return;
        }
    }
    send_ciphertext(self);
}

static size_t tls_queued(const struct stream *stream)
{
    const struct tls_stream *self = (const struct tls_stream *)stream;
    return self->early.length + stream_queued(self->inner);
}

static void tls_end(struct stream *stream)
{
    struct tls_stream *self = (struct tls_stream *)stream;
    if (!self->established)
        return;
    if (SSL_shutdown(self->ssl) < 0) {
        fail(self);
        return;
    }
    send_ciphertext(self);
    stream_end(self->inner);
}

/* The inner stream is read to its end even after ours, since its failure waits behind that. */
static void tls_pace(struct stream *stream)
{
    struct tls_stream *self = (struct tls_stream *)stream;
    if (stream->paused && self->established && !stream->input_over)
        stream_pause(self->inner);
    else
        stream_resume(self->inner);
}

static void tls_close(struct stream *stream)
{
    struct tls_stream *self = (struct tls_stream *)stream;
    stream_close(self->inner);
    SSL_free(self->ssl);
    buf_free(&self->output);
    buf_free(&self->early);
}

static void shake_hands(struct tls_stream *self)
{
    struct stream *stream = &self->stream;
    int result = SSL_do_handshake(self->ssl);
    if (result != 1 && SSL_get_error(self->ssl, result) != SSL_ERROR_WANT_READ) {
        fail(self);
        return;
    }
    self->established = result == 1;
    if (!self->established) {
        send_ciphertext(self);
        return;
    }
    AUTO(buf_free) struct buf early = self->early;
    self->early = (struct buf){0};
    tls_write(stream, &(struct iovec){early.data, early.length}, 1);
    if (stream->output_over)
        tls_end(stream);
    tls_pace(stream);
    if (early.length > 0 && tls_queued(stream) == 0)
        stream_report_drained(stream);
}

/* Passes several records on at once, so that whoever forwards them makes one write. */
static void decrypt_slice(struct tls_stream *self)
{
    char plain[SLICE_SIZE + RECORD_SIZE];
    size_t length = 0;
    int cause = SSL_ERROR_NONE;
    while (cause == SSL_ERROR_NONE && self->input_length > 0 && length <= SLICE_SIZE) {
        int got = SSL_read(self->ssl, plain + length, RECORD_SIZE);
        if (got > 0)
            length += (size_t)got;
        else
            cause = SSL_get_error(self->ssl, got);
    }
    if (cause != SSL_ERROR_NONE && cause != SSL_ERROR_WANT_READ && cause != SSL_ERROR_ZERO_RETURN)
        fail(self);
    send_ciphertext(self);
    if (length > 0)
        stream_report_data(&self->stream, plain, length);
    if (cause == SSL_ERROR_ZERO_RETURN && !self->stream.closed) {
        stream_resume(self->inner);
        stream_report_end(&self->stream);
    }
}

static void on_inner_data(void *user, const char *bytes, size_t length)
{
    struct tls_stream *self = user;
    if (self->stream.input_over)
        return;
    ERR_clear_error();
    self->input = bytes;
    self->input_length = length;
    if (!self->established)
        shake_hands(self);
    while (self->established && self->input_length > 0 && !self->stream.closed &&
           !self->stream.input_over)
        decrypt_slice(self);
    self->input_length = 0;
}

/* Only TLS's own closing message shows that nothing was cut off. */
static void on_inner_end(void *user)
{
    if (((struct stream *)user)->input_over)
        return;
    AUTO(berth_error_clear) struct berth_error err = {0};
    berth_fail(&err, BERTH_REASON_GONE, "the connection was closed in the middle of TLS");
    stream_report_failure(user, &err);
}

static void on_inner_drained(void *user)
{
    if (tls_queued(user) == 0)
        stream_report_drained(user);
}

static void on_inner_failed(void *user, const struct berth_error *err)
{
    stream_report_failure(user, err);
}

static const struct stream_backend tls_backend = {
    .write = tls_write,
    .queued = tls_queued,
    .end = tls_end,
    .pace = tls_pace,
    .close = tls_close,
};

static const struct stream_events inner_events = {
    .data = on_inner_data,
    .end = on_inner_end,
    .drained = on_inner_drained,
    .failed = on_inner_failed,
};

static bool expect_host(SSL *ssl, const char *host)
{
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host) == 1)
        return true;
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return SSL_set1_host(ssl, host) == 1 && SSL_set_tlsext_host_name(ssl, host) == 1;
}

static struct stream *tls_wrap(const struct tls *tls, struct stream *inner, const char *host)
{
    struct tls_stream *self = mem_zalloc(sizeof *self);
    stream_init(&self->stream, &tls_backend, inner->wake.loop);
    self->inner = inner;
    self->ssl = SSL_new(((const struct tls_context *)tls)->openssl);
    if (self->ssl == NULL)
        abort(); /* Out of memory, as in mem.h. */
    carrier_attach(self);
    stream_start(inner, &inner_events, self);

    if (host == NULL) {
        SSL_set_accept_state(self->ssl);
    } else if (expect_host(self->ssl, host)) {
        ERR_clear_error();
        SSL_set_connect_state(self->ssl);
        shake_hands(self);
    } else {
        fail(self);
    }
    return &self->stream;
}

/* Takes `openssl`. `problem` says what could not be done to `file`, or is NULL. */
static struct tls *tls_new(SSL_CTX *openssl, const char *problem, const char *file,
                           struct berth_error *err)
{
    if (problem != NULL) {
        berth_fail(err, BERTH_REASON_TLS, "%s %s: %s", problem, file, openssl_cause());
        SSL_CTX_free(openssl);
        return NULL;
    }
    SSL_CTX_set_min_proto_version(openssl, TLS1_2_VERSION);
    SSL_CTX_set_options(openssl, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(openssl, SSL_MODE_RELEASE_BUFFERS);
    struct tls_context *context = mem_zalloc(sizeof *context);
    *context = (struct tls_context){.tls.wrap = tls_wrap, .openssl = openssl};
    return &context->tls;
}

struct tls *tls_server_new(const char *cert_file, const char *key_file, struct berth_error *err)
{
    SSL_CTX *openssl = SSL_CTX_new(TLS_server_method());
    if (openssl == NULL || SSL_CTX_use_certificate_chain_file(openssl, cert_file) != 1)
        return tls_new(openssl, "read the PEM certificate", cert_file, err);
    /* With no passphrase set, OpenSSL would ask for one on the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(openssl, "");
    if (SSL_CTX_use_PrivateKey_file(openssl, key_file, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(openssl) != 1)
        return tls_new(openssl, "read the certificate's unencrypted PEM key", key_file, err);
    return tls_new(openssl, NULL, NULL, err);
}

struct tls *tls_client_new(const char *ca_file, struct berth_error *err)
{
    SSL_CTX *openssl = SSL_CTX_new(TLS_client_method());
    if (openssl == NULL || (ca_file != NULL ? SSL_CTX_load_verify_file(openssl, ca_file)
                                            : SSL_CTX_set_default_verify_paths(openssl)) != 1)
        return tls_new(openssl, "read the trusted certificates of",
                       ca_file != NULL ? ca_file : "the system", err);
    SSL_CTX_set_verify(openssl, SSL_VERIFY_PEER, NULL);
    return tls_new(openssl, NULL, NULL, err);
}

struct tls *tls_adopt(SSL_CTX *openssl)
{
    return tls_new(openssl, NULL, NULL, NULL);
}

const char *tls_requested_name(const struct stream *stream)
{
    return SSL_get_servername(((const struct tls_stream *)stream)->ssl, TLSEXT_NAMETYPE_host_name);
}

void tls_free(struct tls *tls)
{
    if (tls != NULL)
        SSL_CTX_free(((struct tls_context *)tls)->openssl);
    free(tls);
}

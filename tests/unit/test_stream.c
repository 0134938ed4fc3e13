/* Streams over descriptors and TLS, and splices of them. */
#include <fcntl.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "runtime/base/random.h"
#include "runtime/io/splice.h"
#include "runtime/io/tls.h"
#include "tests/support/loop.h"

enum {
    MUCH = 4 << 20
};

struct link {
    uv_loop_t loop;
    struct peer near, far;
    bool spliced;
};

/* Both sides' settings, for a new self-signed certificate. */
static void make_tls(const char *names, struct tls **server, struct tls **client)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *cert = X509_new();
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, names);
    X509_set_version(cert, X509_VERSION_3);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(cert), "O", MBSTRING_ASC,
                               (const unsigned char *)"test", -1, -1, 0);
    X509_set_issuer_name(cert, X509_get_subject_name(cert));
    X509_gmtime_adj(X509_getm_notBefore(cert), -3600);
    X509_gmtime_adj(X509_getm_notAfter(cert), 3600);
    X509_set_pubkey(cert, key);
    X509_add_ext(cert, extension, -1);
    assert_true(X509_sign(cert, key, EVP_sha256()) > 0);

    AUTO(fd_close) int fd = memfd_create("pem", MFD_CLOEXEC);
    BIO *file = BIO_new_fd(fd, BIO_NOCLOSE);
    PEM_write_bio_X509(file, cert);
    PEM_write_bio_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL);
    AUTO(mem_free) char *path = mem_format("/proc/self/fd/%d", fd);
    *server = tls_server_new(path, path, NULL);
    *client = tls_client_new(path, NULL);
    assert_true(*server != NULL && *client != NULL);
    BIO_free(file);
    X509_EXTENSION_free(extension);
    X509_free(cert);
    EVP_PKEY_free(key);
}

static void link_plain(struct link *link)
{
    struct stream *a, *b;
    stream_pair(&link->loop, &a, &b);
    peer_start(&link->near, a);
    peer_start(&link->far, b);
}

static void link_tls_as(struct link *link, const char *host, bool trusted)
{
    struct tls *server, *client, *other_server, *other_client;
    make_tls("DNS:berth.test,IP:127.0.0.1", &server, &client);
    make_tls("DNS:berth.test,IP:127.0.0.1", &other_server, &other_client);
    struct stream *a, *b;
    stream_pair(&link->loop, &a, &b);
    peer_start(&link->near, client->wrap(trusted ? client : other_client, a, host));
    peer_start(&link->far, server->wrap(server, b, NULL));
    tls_free(server);
    tls_free(client);
    tls_free(other_server);
    tls_free(other_client);
}

static void link_tls(struct link *link)
{
    link_tls_as(link, "berth.test", true);
}

static void on_spliced(void *user, const struct berth_error *err UNUSED)
{
    ((struct link *)user)->spliced = false;
}

static void link_spliced(struct link *link)
{
    struct stream *a, *b, *c, *d;
    stream_pair(&link->loop, &a, &b);
    stream_pair(&link->loop, &c, &d);
    peer_start(&link->near, a);
    splice_start(b, c, on_spliced, link);
    peer_start(&link->far, d);
    link->spliced = true;
}

static void finish(struct link *link)
{
    peer_close(&link->near);
    peer_close(&link->far);
    run_until(&link->loop, !link->spliced);
    loop_finish(&link->loop);
}

static const struct link_case {
    const char *name;
    void (*connect)(struct link *link);
} link_cases[] = {
    {"over a socket", link_plain},
    {"over TLS", link_tls},
    {"through a splice", link_spliced},
};

static void start(struct link *link, const struct link_case *row)
{
    *link = (struct link){0};
    uv_loop_init(&link->loop);
    if (row != NULL)
        row->connect(link);
}

static void test_a_slow_reader_holds_the_writer_and_loses_nothing(void **state)
{
    struct link link;
    start(&link, *state);
    AUTO(mem_free) char *bytes = mem_zalloc(MUCH);
    random_bytes(bytes, MUCH);
    stream_pause(link.far.stream);
    stream_write(link.near.stream, bytes, MUCH);
    stream_end(link.near.stream);
    loop_settle(&link.loop);
    assert_true(stream_is_full(link.near.stream));
    assert_int_equal(link.far.got.length, 0);

    stream_resume(link.far.stream);
    run_until(&link.loop, link.far.ended && link.near.drained);
    assert_int_equal(link.far.got.length, MUCH);
    assert_memory_equal(link.far.got.data, bytes, MUCH);

    peer_say(&link.far, "still open");
    stream_end(link.far.stream);
    run_until(&link.loop, link.near.ended);
    assert_string_equal(buf_text(&link.near.got), "still open");
    finish(&link);
}

static void test_a_paused_stream_neither_holds_its_loop_nor_spins_it(void **state UNUSED)
{
    struct link link;
    start(&link, &(struct link_case){.connect = link_plain});
    stream_pause(link.near.stream);
    stream_pause(link.far.stream);
    loop_settle(&link.loop);
    assert_false(uv_loop_alive(&link.loop));

    stream_resume(link.near.stream);
    peer_say(&link.near, "wait");
    loop_settle(&link.loop);
    struct pollfd events = {uv_backend_fd(&link.loop), .events = POLLIN};
    assert_int_equal(poll(&events, 1, 0), 0);

    stream_resume(link.far.stream);
    run_until(&link.loop, peer_heard(&link.far, "wait"));
    finish(&link);
}

static void test_last_words_arrive_before_the_failure(void **state)
{
    struct link link;
    start(&link, *state);
    peer_say(&link.near, "hello");
    run_until(&link.loop, peer_heard(&link.far, "hello"));
    peer_say(&link.far, "goodbye");
    peer_close(&link.far);
    run_until(&link.loop, (peer_say(&link.near, "more"), link.near.failure.reason != NULL));
    assert_string_equal(buf_text(&link.near.got), "goodbye");
    assert_string_equal(link.near.failure.reason, "Gone");
    finish(&link);
}

static void test_a_peer_that_ended_and_then_left_is_missed(void **state)
{
    struct link link;
    start(&link, *state);
    stream_end(link.far.stream);
    run_until(&link.loop, link.near.ended);
    peer_close(&link.far);
    run_until(&link.loop, (peer_say(&link.near, "more"), link.near.failure.reason != NULL));
    finish(&link);
}

static const struct trust_case {
    const char *name;
    const char *host;
    bool trusted;
    const char *problem;
} trust_cases[] = {
    {"the certificate's name", "berth.test", true, NULL},
    {"the certificate's address", "127.0.0.1", true, NULL},
    {"another name", "other.test", true, "hostname mismatch"},
    {"another address", "127.0.0.2", true, "IP address mismatch"},
    {"another signer", "berth.test", false, "not trusted"},
};

static void test_only_a_trusted_server_is_written_to(void **state)
{
    const struct trust_case *row = *state;
    struct link link;
    start(&link, NULL);
    link_tls_as(&link, row->host, row->trusted);
    peer_say(&link.near, "secret");
    if (row->problem == NULL) {
        run_until(&link.loop, peer_heard(&link.far, "secret"));
    } else {
        run_until(&link.loop, link.near.failure.reason != NULL && link.far.failure.reason != NULL);
        assert_contains(link.near.failure.message, row->problem);
        assert_int_equal(link.far.got.length, 0);
    }
    finish(&link);
}

static void test_tls_that_is_cut_off_has_not_ended(void **state UNUSED)
{
    struct link link;
    start(&link, &(struct link_case){.connect = link_tls});
    peer_say(&link.far, "half");
    run_until(&link.loop, peer_heard(&link.near, "half"));
    peer_close(&link.far);
    run_until(&link.loop, link.near.failure.reason != NULL);
    assert_false(link.near.ended);
    finish(&link);
}

static void test_ending_a_pipe_closes_it(void **state UNUSED)
{
    struct link link;
    start(&link, NULL);
    int fds[2];
    assert_int_equal(pipe2(fds, O_CLOEXEC), 0);
    peer_start(&link.far, stream_open(&link.loop, fds[0]));
    peer_start(&link.near, stream_open(&link.loop, fds[1]));
    AUTO(mem_free) char *zeros = mem_zalloc(MUCH);
    stream_write(link.near.stream, zeros, MUCH);
    stream_end(link.near.stream);
    run_until(&link.loop, link.far.ended);
    assert_int_equal(link.far.got.length, MUCH);
    finish(&link);
}

static void test_a_pipe_without_a_reader_fails(void **state UNUSED)
{
    struct link link;
    start(&link, NULL);
    int fds[2];
    assert_int_equal(pipe2(fds, O_CLOEXEC), 0);
    close(fds[0]);
    signal(SIGPIPE, SIG_IGN);
    peer_start(&link.near, stream_open(&link.loop, fds[1]));
    peer_say(&link.near, "anyone?");
    signal(SIGPIPE, SIG_DFL);
    assert_null(link.near.failure.reason); /* Not from inside the call. */
    run_until(&link.loop, link.near.failure.reason != NULL);
    assert_null(stream_open(&link.loop, memfd_create("file", MFD_CLOEXEC)));
    finish(&link);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_paused_stream_neither_holds_its_loop_nor_spins_it),
        cmocka_unit_test(test_tls_that_is_cut_off_has_not_ended),
        cmocka_unit_test(test_ending_a_pipe_closes_it),
        cmocka_unit_test(test_a_pipe_without_a_reader_fails),
    };
    return run_table(link_cases, test_a_slow_reader_holds_the_writer_and_loses_nothing) +
           run_table(link_cases, test_last_words_arrive_before_the_failure) +
           run_table(link_cases, test_a_peer_that_ended_and_then_left_is_missed) +
           run_table(trust_cases, test_only_a_trusted_server_is_written_to) +
           cmocka_run_group_tests(tests, NULL, NULL);
}

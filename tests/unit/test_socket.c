/* Addresses, sockets and listeners. */
#include "runtime/io/socket.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "runtime/io/listener.h"
#include "tests/support/loop.h"

static const struct endpoint_case {
    const char *text;
    const char *parsed; /* NULL if it is refused. */
} endpoint_cases[] = {
    {"unix:/run/a b:1", "unix:/run/a b:1"},
    {"localhost:80", "localhost:80"},
    {"[::1]:0", "[::1]:0"},
    {"[10.0.0.1]:80", "10.0.0.1:80"},
    {":65535", ":65535"},
    {"http://berth.test", "berth.test:80"},
    {"https://[::1]/a/b//", "[::1]:443 tls /a/b"},
    {"https://berth.test:8443/", "berth.test:8443 tls"},
    {"unix:", NULL},
    {"localhost", NULL},
    {"localhost:", NULL},
    {"localhost:65536", NULL},
    {"localhost:-1", NULL},
    {"localhost:80/a", NULL},
    {"::1:80", NULL},
    {"[berth.test]:80", NULL},
    {"ftp://berth.test", NULL},
    {"http://:80", NULL},
    {"http://user@berth.test", NULL},
    {"http://berth.test/a?b", NULL},
    {"http://berth.test/a b", NULL},
};

static void test_endpoint(void **state)
{
    const struct endpoint_case *row = *state;
    AUTO(endpoint_free) struct endpoint endpoint = {0};
    assert_int_equal(endpoint_parse(row->text, &endpoint, NULL), row->parsed != NULL ? 0 : -1);
    if (row->parsed == NULL)
        return;
    AUTO(mem_free) char *name = endpoint_format(&endpoint);
    AUTO(buf_free) struct buf parsed = {0};
    buf_printf(&parsed, "%s%s", name, endpoint.tls ? " tls" : "");
    if (endpoint.prefix != NULL)
        buf_printf(&parsed, " %s", endpoint.prefix);
    assert_string_equal(parsed.data, row->parsed);
}

static void test_a_unix_socket_may_have_a_long_path(void **state UNUSED)
{
    AUTO(mem_free) char *dir = mem_format("/tmp/berth-%0200d-XXXXXX", 0);
    assert_non_null(mkdtemp(dir));
    AUTO(mem_free) char *path = mem_format("%s/a.sock", dir);
    AUTO(fd_close) int server = socket_listen_unix(path, NULL);
    AUTO(fd_close) int client = socket_connect_unix(path, NULL);
    uid_t uid;
    assert_true(socket_peer_uid(client, &uid));
    assert_int_equal(uid, geteuid());
    assert_true(socket_is_local(server));

    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 0077, 0);
    assert_int_equal(socket_listen_unix(path, NULL), -1);
    assert_int_equal(errno, EADDRINUSE);
    assert_int_equal(unlink(path) + rmdir(dir), 0);
}

static void on_accepted(void *user, int fd)
{
    *(int *)user = fd;
}

static void test_a_listener_rests_while_descriptors_are_short(void **state UNUSED)
{
    uv_loop_t loop;
    uv_loop_init(&loop);
    int fd = socket_listen(&(struct endpoint){.host = "127.0.0.1"}, NULL);
    AUTO(endpoint_free) struct endpoint bound = {0};
    assert_int_equal(socket_local_endpoint(fd, &bound, NULL), 0);
    AUTO(fd_close) int accepted = -1;
    struct listener *listener = listener_start(&loop, fd, on_accepted, &accepted);
    AUTO(fd_close) int client = socket_connect(&bound, NULL);
    assert_true(client >= 0);

    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, files.rlim_max});
    uv_run(&loop, UV_RUN_ONCE);
    setrlimit(RLIMIT_NOFILE, &files);
    assert_int_equal(accepted, -1);
    assert_true(uv_backend_timeout(&loop) >= 0); /* A timer is what it now waits for. */

    run_until(&loop, accepted >= 0);
    assert_false(socket_peer_uid(accepted, &(uid_t){0})); /* Nobody on TCP passes for a user. */
    listener_close(listener);
    loop_finish(&loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_unix_socket_may_have_a_long_path),
        cmocka_unit_test(test_a_listener_rests_while_descriptors_are_short),
    };
    return run_table(endpoint_cases, test_endpoint) + cmocka_run_group_tests(tests, NULL, NULL);
}

#include "tests/support/test.h"

#include <arpa/inet.h>
#include <string.h>

#include "proto/egress/decide.h"
#include "proto/egress/guard.h"
#include "proto/egress/path.h"
#include "runtime/base/random.h"

static struct egress_host host_of(const char *text)
{
    struct egress_pattern pattern;
    assert_int_equal(egress_pattern_parse(text, &pattern, NULL), 0);
    return pattern.host;
}

static const struct host_case {
    const char *name, *pattern, *host;
    bool matches;
} host_cases[] = {
    {"port 443 unless given", "a.example", "a.example:443", true},
    {"another port", "a.example", "a.example:8443", false},
    {"case and a final dot", "A.Example", "a.EXAMPLE.", true},
    {"https is the default", "https://a.example", "a.example", true},
    {"plain HTTP is not implied", "a.example:80", "http://a.example", false},
    {"nor does it imply TLS", "http://a.example", "a.example:80", false},
    {"plain HTTP on port 80", "http://a.example", "http://a.example:80", true},
    {"a name is no suffix", "a.example", "b.a.example", false},
    {"a wildcard at any depth", "*.a.example", "c.b.a.example", true},
    {"a wildcard leaves out the name itself", "*.a.example", "a.example", false},
    {"a wildcard stops at a dot", "*.a.example", "evila.example", false},
    {"a wildcard keeps its port", "*.a.example:8443", "b.a.example", false},
    {"IPv6 in two spellings", "[2001:DB8:0::1]:8443", "[2001:db8::0:1]:8443", true},
};

static void test_host(void **state)
{
    const struct host_case *row = *state;
    struct egress_pattern pattern;
    struct egress_host host = host_of(row->host);
    assert_int_equal(egress_pattern_parse(row->pattern, &pattern, NULL), 0);
    assert_int_equal(egress_pattern_matches(&pattern, &host), row->matches);
}

static const char *const bad_patterns[] = {
    "",
    "*",
    "*.",
    "a.*.example",
    "*a.example",
    "a..example",
    "a.example/path",
    "u@a.example",
    "a.example:",
    "a.example:0",
    "a.example:65536",
    "a.example:4294967739",
    "a example",
    "127.1",
    "0x7f000001",
    "2130706433",
    "010.0.0.1",
    "*.10.0.0.1",
    "::1",
    "[a.example]",
    "[1.2.3.4]",
    "[fe80::1%eth0]",
    "ftp://a.example",
    "b\xc3\xbc.example",
};

static void test_bad_pattern(void **state)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    assert_int_equal(
        egress_pattern_parse(*(const char **)*state, &(struct egress_pattern){0}, &err), -1);
    assert_contains(err.message, "is not a host");
}

static void test_addresses_are_read_as_the_c_library_reads_them(void **state UNUSED)
{
    static const char *const parts[] = {"0", "1",  "ff",      "0db8", "12345", ":",     ":",
                                        ":", "::", "1.2.3.4", ".",    "0:0:",  "a:b:c:"};
    struct rng rng = {1};
    int valid = 0;
    for (int i = 0; i < 50000; i++) {
        AUTO(buf_free) struct buf text = {0};
        for (uint32_t count = 1 + rng_below(&rng, 8); count > 0; count--)
            buf_add_text(&text, parts[rng_below(&rng, COUNT(parts))]);
        struct ip want = ip_from_v4((uint8_t[4]){0});
        struct ip got;
        bool known = inet_pton(AF_INET, text.data, want.bytes + 12) == 1 ||
                     inet_pton(AF_INET6, text.data, want.bytes) == 1;
        if (ip_parse(text.data, &got) != known)
            fail_msg("%s", text.data);
        if (!known)
            continue;
        valid++;
        assert_memory_equal(&got, &want, sizeof got);
        assert_true(ip_parse(ip_format(&want).text, &got));
        assert_memory_equal(&got, &want, sizeof got);
    }
    assert_true(valid > 1000);
}

static const struct guard_case {
    const char *address, *opened, *refusal;
} guard_cases[] = {
    {"8.8.8.8", NULL, NULL},
    {"2606:4700::1", NULL, NULL},
    {"0.0.0.0", NULL, "reserved"},
    {"127.255.0.1", NULL, "loopback"},
    {"10.1.2.3", NULL, "--allow-private 10.1.2.3/32"},
    {"172.15.255.255", NULL, NULL},
    {"172.31.255.255", NULL, "private"},
    {"172.32.0.0", NULL, NULL},
    {"192.168.0.1", NULL, "private"},
    {"169.254.1.1", NULL, "link-local"},
    {"100.127.0.1", NULL, "shared"},
    {"100.128.0.1", NULL, NULL},
    {"239.1.1.1", NULL, "multicast"},
    {"255.255.255.255", NULL, "reserved"},
    {"::", NULL, "reserved"},
    {"::1", NULL, "--allow-private ::1/128"},
    {"fd12::1", NULL, "private"},
    {"fe80::1", NULL, "link-local"},
    {"fec0::1", NULL, "reserved"},
    {"ff02::1", NULL, "multicast"},
    {"::ffff:10.0.0.1", NULL, "private"},
    {"::10.0.0.1", NULL, "reserved"},
    {"::ffff:0:10.0.0.1", NULL, "reserved"},
    {"64:ff9b::127.0.0.1", NULL, "loopback"},
    {"64:ff9b::8.8.8.8", NULL, NULL},
    {"64:ff9b:1::8.8.8.8", NULL, "reserved"},
    {"2002:c0a8:1::", NULL, "private"},
    {"2001:0:1::1", NULL, "reserved"},
    {"10.1.2.3", "10.0.0.0/15", NULL},
    {"10.2.0.0", "10.0.0.0/15", "private"},
    {"::ffff:10.0.0.1", "10.0.0.1", NULL},
    {"fd12::1", "fd00::/8", NULL},
    {"10.0.0.1", "::/0", "private"},
    {"::1", "0.0.0.0/0", "loopback"},
};

static void test_guard(void **state)
{
    const struct guard_case *row = *state;
    AUTO(egress_guard_free) struct egress_guard guard = {0};
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct ip ip;
    assert_true(ip_parse(row->address, &ip));
    assert_true(row->opened == NULL || egress_guard_allow(&guard, row->opened, NULL) == 0);
    assert_int_equal(egress_guard_check(&guard, "a.example", &ip, &err),
                     row->refusal != NULL ? -1 : 0);
    if (row->refusal != NULL) {
        assert_string_equal(err.reason, BERTH_REASON_PRIVATE_ADDRESS);
        assert_contains(err.message, row->refusal);
    }
}

static const char *const bad_ranges[] = {"10.0.0.0/33", "::/129", "10.0.0.0/", "10/8",
                                         "10.0.0.0/8x"};

static void test_bad_range(void **state)
{
    assert_int_equal(ip_range_parse(*(const char **)*state, &(struct ip_range){0}, NULL), -1);
}

static const struct path_case {
    const char *target, *want;
} path_cases[] = {
    {"/", "/"},
    {"/a/b/?x=/../y", "/a/b/"},
    {"//a///b", "/a/b"},
    {"/a/./b/../c", "/a/c"},
    {"/a/b/..", "/a/"},
    {"/../../a", "/a"},
    {"/a/%2e%2E/b", "/b"},
    {"/%61%2fb%20\xc3\xa9", "/a%2Fb%20%C3%A9"},
    {"/a/main...next/..b", "/a/main...next/..b"},
    {"/a/..%2fb", NULL},
    {"/a/x%5c..", NULL},
    {"/a/..;x/b", NULL},
    {"/a\\b", NULL},
    {"/a#/../b", NULL},
    {"/a%00", NULL},
    {"/a%2", NULL},
    {"*", NULL},
};

static void test_path(void **state)
{
    const struct path_case *row = *state;
    AUTO(mem_free) char *got = egress_path_normalise(row->target, NULL);
    assert_string_equal(got != NULL ? got : "refused", row->want != NULL ? row->want : "refused");
}

static const struct match_case {
    const char *path, *pattern;
    bool matches;
} match_cases[] = {
    {"/acme/app/info/refs", "/acme/**", true},
    {"/acme", "/acme/**", true},
    {"/acme-evil/app", "/acme/**", false},
    {"/acme/app.git", "/acme/*.git", true},
    {"/acme/a/b.git", "/acme/*.git", false},
    {"/acme/a%2Fb.git", "/acme/*.git", false},
    {"/a/x/y/z", "/a/**/z", true},
    {"/a/x/y/zz/", "/a/**/z", false},
    {"/Acme", "/acme", false},
    {"/acme/", "/acme", false},
};

static void test_match(void **state)
{
    const struct match_case *row = *state;
    assert_int_equal(egress_path_matches(row->pattern, row->path), row->matches);
}

static struct egress_binding *bind_host(struct egress_bindings *bindings, const char *name,
                                        const char *host, enum egress_scheme scheme)
{
    struct egress_binding *binding = egress_bindings_add(bindings, name);
    assert_int_equal(egress_binding_add_host(binding, host, NULL), 0);
    binding->credential.scheme = scheme;
    if (scheme != EGRESS_NO_CREDENTIAL) {
        binding->credential.secret = mem_format("%s-secret", name);
        binding->credential.placeholder = mem_format(EGRESS_PLACEHOLDER_PREFIX "%s", name);
    }
    return binding;
}

static struct egress_bindings example(void)
{
    struct egress_bindings bindings = {0};
    AUTO(strlist_free) struct strlist methods = {0};
    strlist_add(&methods, "GET");
    bind_host(&bindings, "open", "*.open.example", EGRESS_NO_CREDENTIAL);
    bind_host(&bindings, "api", "api.open.example", EGRESS_BEARER);
    bind_host(&bindings, "second", "api.open.example", EGRESS_TOKEN);
    bind_host(&bindings, "wide", "*.two.example", EGRESS_BEARER);
    bind_host(&bindings, "narrow", "a.two.example", EGRESS_BEARER);
    bind_host(&bindings, "key", "key.example", EGRESS_HEADER)->credential.header =
        mem_strdup("X-Key");
    mem_free(&bind_host(&bindings, "lost", "lost.example", EGRESS_BEARER)->credential.secret);
    struct egress_binding *git = bind_host(&bindings, "git", "git.example", EGRESS_BASIC);
    git->credential.username = mem_strdup("u");
    assert_int_equal(egress_binding_add_rule(git, &methods, "/acme/**", NULL), 0);
    assert_int_equal(egress_bindings_check(&bindings, NULL), 0);
    return bindings;
}

#define AUTHORIZED(value)                                                                          \
    {                                                                                              \
        {                                                                                          \
            "authorization", value                                                                 \
        }                                                                                          \
    }

static const struct request_case {
    const char *name, *host, *method, *target;
    struct http_header headers[3];
    const char *want; /* Part of "CONNECTION TARGET HEADER: VALUE." or of "REASON: MESSAGE". */
} request_cases[] = {
    {"no credential", "www.open.example", "GET", "//a/../%", {{0}}, "open //a/../% -: -."},
    {"a credential comes first",
     "api.open.example",
     "GET",
     "/",
     {{0}},
     "api / Authorization: Bearer api-secret."},
    {"a name comes before a wildcard", "a.two.example", "GET", "/", {{0}}, "narrow-secret"},
    {"a wildcard serves the rest", "b.two.example", "GET", "/", {{0}}, "wide-secret"},
    {"basic, and the path that was matched",
     "git.example",
     "GET",
     "/x/../acme/a?q=/..",
     {{0}},
     "git /acme/a?q=/.. Authorization: Basic dTpnaXQtc2VjcmV0."},
    {"a header of its own", "key.example", "GET", "/", AUTHORIZED("mine"),
     "key / X-Key: key-secret."},
    {"the client's own passes", "api.open.example", "GET", "/", AUTHORIZED("Bearer mine"),
     "api / -: -."},
    {"a placeholder picks its Connection", "api.open.example", "GET", "/",
     AUTHORIZED("x oa_cred_second y"), "second / Authorization: x second-secret y."},
    {"a placeholder inside Basic", "git.example", "GET", "/acme",
     AUTHORIZED("basic bWU6b2FfY3JlZF9naXQ="), "Authorization: Basic bWU6Z2l0LXNlY3JldA==."},
    {"a placeholder in another header is not swapped",
     "api.open.example",
     "GET",
     "/",
     {{"X-Title", "oa_cred_second"}},
     "second / Authorization: token second-secret."},
    {"an unknown placeholder", "api.open.example", "GET", "/", AUTHORIZED("oa_cred_api2"),
     "WrongPlaceholder: the request to api.open.example has a placeholder that is not"},
    {"another host's placeholder", "www.open.example", "GET", "/",
     AUTHORIZED("Basic bWU6b2FfY3JlZF9naXQ="), "placeholder of Connection git"},
    {"another host's placeholder in the query",
     "key.example",
     "GET",
     "/?t=oa_cred_api",
     {{0}},
     "placeholder of Connection api"},
    {"a placeholder does not lift the rules", "git.example", "GET", "/other",
     AUTHORIZED("oa_cred_git"), "RequestNotAllowed"},
    {"a method outside the rules",
     "git.example",
     "PUT",
     "/acme/a",
     {{0}},
     "PUT \"/acme/a\" at git.example matches no rule of Connection git (GET /acme/**)"},
    {"a path that leaves the rules",
     "git.example",
     "GET",
     "/acme/%2e%2e/b",
     {{0}},
     "RequestNotAllowed: GET \"/b\""},
    {"an unclear path under rules",
     "git.example",
     "GET",
     "/acme/..%2fb",
     {{0}},
     "BadRequest: check the rules for git.example"},
    {"an unbound host", "git.example:8443", "GET", "/", {{0}}, "--allow git.example:8443,"},
    {"plain HTTP to a TLS host",
     "http://git.example",
     "GET",
     "/",
     {{0}},
     "--allow http://git.example,"},
    {"a secret that could not be read", "lost.example", "GET", "/", {{0}}, "SecretUnavailable"},
};

static void test_request(void **state)
{
    const struct request_case *row = *state;
    AUTO(egress_bindings_free) struct egress_bindings bindings = example();
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(egress_grant_free) struct egress_grant grant = {0};
    struct egress_host host = host_of(row->host);
    const struct egress_request request = {&host, row->method, row->target, row->headers};
    AUTO(mem_free) char *got = NULL;
    if (egress_decide_request(&bindings, &request, &grant, &err) < 0)
        got = mem_format("%s: %s", err.reason, err.message);
    else
        got = mem_format("%s %s %s: %s.", grant.binding->name, grant.target,
                         grant.header != NULL ? grant.header : "-",
                         grant.value != NULL ? grant.value : "-");
    assert_contains(got, row->want);
}

static const struct credential_case {
    const char *name;
    struct egress_credential credential;
} bad_credentials[] = {
    {"a line break in the secret", {EGRESS_BEARER, .secret = "a\r\nX: y"}},
    {"an empty secret", {EGRESS_BEARER, .secret = ""}},
    {"a space after the secret", {EGRESS_BEARER, .secret = "a "}},
    {"no header", {EGRESS_HEADER, .secret = "a"}},
    {"a header of the framing", {EGRESS_HEADER, .header = "Content-Length"}},
    {"a colon in the username", {EGRESS_BASIC, .username = "a:b"}},
    {"a placeholder of another shape", {EGRESS_BEARER, .placeholder = "oa_cred_a-b"}},
    {"a secret without a scheme", {EGRESS_NO_CREDENTIAL, .secret = "a"}},
};

static void test_bad_credential(void **state)
{
    const struct credential_case *row = *state;
    assert_int_equal(egress_credential_check(&row->credential, NULL), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_addresses_are_read_as_the_c_library_reads_them),
    };
    return run_table(host_cases, test_host) + run_table(bad_patterns, test_bad_pattern) +
           run_table(guard_cases, test_guard) + run_table(bad_ranges, test_bad_range) +
           run_table(path_cases, test_path) + run_table(match_cases, test_match) +
           run_table(request_cases, test_request) +
           run_table(bad_credentials, test_bad_credential) +
           cmocka_run_group_tests(tests, NULL, NULL);
}

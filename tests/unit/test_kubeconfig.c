/* Kubeconfig files as people and their tools write them. */
#include "proto/kubeapi/config.h"

#include <string.h>

#include "tests/support/test.h"

#define CONTEXT "current-context: a\ncontexts: [{name: a, context: {cluster: c, user: u}}]\n"
#define CLUSTER(fields) "clusters: [{name: c, cluster: {" fields "}}]\n"
#define USER(fields) "users: [{name: u, user: {" fields "}}]\n"
#define SECURE CONTEXT CLUSTER("server: 'https://k'")

static const struct file_case {
    const char *name, *text;
    const char *want; /* As `describe` gives it, or a part of the refusal. */
} file_cases[] = {
    {"a token", SECURE USER("token: t"), "https://k token=t"},
    {"a token file wins, and lies beside the file", SECURE USER("token: t, tokenFile: sub/t"),
     "https://k token=@/kube/sub/t"},
    {"certificates in files", SECURE USER("client-certificate: /u.crt, client-key: u.key"),
     "https://k cert=@/u.crt key=@/kube/u.key"},
    {"data in broken lines wins over a file",
     CONTEXT CLUSTER("server: 'https://k', certificate-authority: f, "
                     "certificate-authority-data: \"UE\\nVN\"") USER(""),
     "https://k ca=PEM"},
    {"a server with a path and no scheme", CONTEXT CLUSTER("server: 'k:6443/r/'") USER(""),
     "https://k:6443/r"},
    {"no credential without TLS", CONTEXT CLUSTER("server: 'http://k'") USER("token: t"),
     "http://k"},
    {"a plugin in PATH", SECURE USER("exec: {apiVersion: v, command: p, args: [x], env: null}"),
     "https://k plugin=p x"},
    {"a plugin beside the file", SECURE USER("exec: {apiVersion: v, command: ./p}"),
     "https://k plugin=/kube/./p"},
    {"a byte order mark and CRLF",
     "\xef\xbb\xbf"
     "current-context: a\r\ncontexts:\r\n- name: a\r\n  context: {cluster: c}\r\nusers: null\r\n"
     "clusters:\r\n- name: c\r\n  cluster:\r\n    server: https://k\r\n",
     "https://k"},
    {"an empty file", "", "no current-context"},
    {"another kind of file", "kind: Pod", "/kube/config is not a kubeconfig"},
    {"broken YAML", "a: b\nc: [", "/kube/config:"},
    {"a missing user", SECURE, "no user \"u\""},
    {"a missing cluster", CONTEXT, "no cluster \"c\""},
    {"data that is not Base64", SECURE USER("client-key-data: '?'"), "client-key-data is not"},
    {"an auth-provider", SECURE USER("auth-provider: {name: gcp}"), "an exec plugin"},
    {"a plugin that must ask",
     SECURE USER("exec: {apiVersion: v, command: p, interactiveMode: Always}"), "needs a terminal"},
};

static void add_source(struct buf *out, const char *name, const struct kube_source *source)
{
    if (source->text != NULL)
        buf_printf(out, " %s=%s", name, source->text);
    if (source->file != NULL)
        buf_printf(out, " %s=@%s", name, source->file);
}

static char *describe(const struct kubeconfig *config)
{
    struct buf out = {0};
    buf_add_text(&out, config->server);
    add_source(&out, "ca", &config->ca);
    add_source(&out, "cert", &config->cert);
    add_source(&out, "key", &config->key);
    add_source(&out, "token", &config->token);
    for (size_t i = 0; i < config->plugin.argv.count; i++)
        buf_printf(&out, " %s%s", i == 0 ? "plugin=" : "", config->plugin.argv.items[i]);
    return buf_take(&out);
}

static void test_file(void **state)
{
    const struct file_case *row = *state;
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(json_drop) json_t *merged = json_object();
    AUTO(kubeconfig_free) struct kubeconfig config = {0};
    if (kubeconfig_merge(merged, "/kube/config", row->text, strlen(row->text), &err) < 0 ||
        kubeconfig_select(merged, NULL, &config, &err) < 0) {
        assert_contains(err.message, row->want);
        return;
    }
    AUTO(mem_free) char *found = describe(&config);
    assert_string_equal(found, row->want);
}

static void test_the_first_file_to_give_a_name_wins(void **state UNUSED)
{
    static const char first[] = SECURE;
    static const char second[] =
        "current-context: b\ncontexts: [{name: b, context: {cluster: c}}]\n" CLUSTER(
            "server: other") USER("tokenFile: t");
    AUTO(json_drop) json_t *merged = json_object();
    assert_int_equal(kubeconfig_merge(merged, "/one/config", first, strlen(first), NULL), 0);
    assert_int_equal(kubeconfig_merge(merged, "/two/config", second, strlen(second), NULL), 0);

    static const char *const wants[][2] = {{NULL, "https://k token=@/two/t"}, {"b", "https://k"}};
    for (size_t i = 0; i < COUNT(wants); i++) {
        AUTO(kubeconfig_free) struct kubeconfig config = {0};
        assert_int_equal(kubeconfig_select(merged, wants[i][0], &config, NULL), 0);
        AUTO(mem_free) char *found = describe(&config);
        assert_string_equal(found, wants[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_the_first_file_to_give_a_name_wins)};
    return run_table(file_cases, test_file) + cmocka_run_group_tests(tests, NULL, NULL);
}

#include "actors/kube/credential.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "actors/kube/cluster.h"
#include "runtime/base/fd.h"
#include "runtime/base/wall_clock.h"
#include "runtime/io/process.h"

enum {
    SIZE_LIMIT = 1 << 20,
    FILE_GOOD_MS = 60 * 1000,
    PLUGIN_PATIENCE_MS = 60 * 1000,
    TICK_MS = 10, /* Between looks at whether a plugin has ended. */
    PLUGIN_GOOD_MS = 24 * 3600 * 1000,
    EXPIRY_MARGIN_MS = 10 * 1000,
    LEAST_GOOD_MS = 1000,
};

static int read_source(const struct kube_source *source, const char *what, char **out,
                       struct berth_error *err)
{
    AUTO(buf_free) struct buf text = {0};
    if (source->file != NULL && fd_read_file(AT_FDCWD, source->file, SIZE_LIMIT, &text) < 0)
        return berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "cannot read the %s %s", what,
                                source->file);
    *out = mem_strdup(source->file != NULL ? buf_text(&text) : source->text);
    return 0;
}

static void trim(char *text)
{
    size_t start = strspn(text, " \t\r\n");
    size_t end = strlen(text);
    while (end > start && strchr(" \t\r\n", text[end - 1]) != NULL)
        end--;
    memmove(text, text + start, end - start);
    text[end - start] = '\0';
}

static void add_unless_set(struct strlist *env, const char *setting)
{
    size_t length = strcspn(setting, "=") + 1;
    for (size_t i = 0; i < env->count; i++)
        if (strncmp(env->items[i], setting, length) == 0)
            return;
    strlist_add(env, setting);
}

/* Reads until its output has ended and it has too. Only then is it reaped. */
static int await_plugin(pid_t pid, int *fd, struct buf *out, int *status, struct berth_error *err)
{
    int64_t deadline_ms = kube_clock_ms() + PLUGIN_PATIENCE_MS;
    while (kube_clock_ms() < deadline_ms) {
        if (*fd < 0 && waitpid(pid, status, WNOHANG) != 0)
            return 0;
        if (poll(&(struct pollfd){*fd, .events = POLLIN}, 1, TICK_MS) <= 0)
            continue;
        ssize_t got = read(*fd, buf_reserve(out, BUFSIZ), BUFSIZ);
        if (got == 0)
            fd_close(fd);
        buf_commit(out, got > 0 ? (size_t)got : 0);
        if (out->length > SIZE_LIMIT)
            return berth_fail(err, BERTH_REASON_TOO_LARGE, "it printed more than 1 MiB");
    }
    return berth_fail(err, BERTH_REASON_TIMEOUT, "it did not finish within a minute");
}

static int run_plugin(const struct kubeconfig *config, const char *ca, struct buf *out,
                      struct berth_error *err)
{
    AUTO(mem_free) char *request = kube_plugin_request(config, ca);
    AUTO(strlist_free) struct strlist env = {0};
    strlist_addf(&env, "KUBERNETES_EXEC_INFO=%s", request);
    strlist_add_all(&env, &config->plugin.env);
    for (char **setting = environ; *setting != NULL; setting++)
        add_unless_set(&env, *setting);

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "make a pipe");
    AUTO(fd_close) int printed = ends[0];
    const struct process_options options = {config->plugin.argv.items, env.items,
                                            .stdio = {-1, ends[1], STDERR_FILENO}};
    pid_t pid = process_spawn(&options, err);
    fd_close(&ends[1]);
    if (pid < 0)
        return -1;

    int status = W_EXITCODE(EXIT_FAILURE, 0); /* It stays so if somebody else has reaped it. */
    if (await_plugin(pid, &printed, out, &status, err) < 0) {
        kill(-pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
        return -1;
    }
    if (status != 0)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "it ended with status %d",
                          process_exit_code(status));
    return 0;
}

static int ask_plugin(const struct kubeconfig *config, struct kube_credential *credential,
                      struct berth_error *err)
{
    AUTO(buf_free) struct buf printed = {0};
    if (run_plugin(config, credential->ca, &printed, err) < 0)
        return -1;
    /* A parser's complaint would quote the secret. */
    AUTO(json_drop) json_t *json = json_parse(printed.data, printed.length, NULL);
    struct kube_plugin_answer answer;
    if (kube_plugin_answer_read(json, &answer, err) < 0)
        return -1;
    mem_set(&credential->token, answer.token);
    if (answer.cert != NULL) {
        mem_set(&credential->cert, answer.cert);
        mem_set(&credential->key, answer.key);
    }
    int64_t left_ms = answer.expires_ms - wall_clock_ms() - EXPIRY_MARGIN_MS;
    if (answer.expires_ms == 0)
        credential->good_for_ms = PLUGIN_GOOD_MS;
    else
        credential->good_for_ms = left_ms > LEAST_GOOD_MS ? left_ms : LEAST_GOOD_MS;
    return 0;
}

static int fill(const struct kubeconfig *config, struct kube_credential *credential,
                struct berth_error *err)
{
    if (read_source(&config->ca, "cluster's CA", &credential->ca, err) < 0 ||
        read_source(&config->cert, "client certificate", &credential->cert, err) < 0 ||
        read_source(&config->key, "client key", &credential->key, err) < 0 ||
        read_source(&config->token, "token", &credential->token, err) < 0)
        return -1;
    if (credential->token != NULL)
        trim(credential->token);
    credential->good_for_ms = FILE_GOOD_MS;

    const struct kube_plugin *plugin = &config->plugin;
    if (plugin->argv.count == 0 || ask_plugin(config, credential, err) == 0)
        return 0;
    if (berth_error_is(err, BERTH_REASON_COMMAND_NOT_FOUND) && plugin->install_hint != NULL)
        berth_fail(err, BERTH_REASON_COMMAND_NOT_FOUND, "not found. %s", plugin->install_hint);
    return berth_fail_context(err, "the kubeconfig's exec plugin %s", plugin->argv.items[0]);
}

const struct kube_credential *kube_credential_make(const struct kubeconfig *config,
                                                   struct berth_error *err)
{
    struct kube_credential *credential = mem_zalloc(sizeof *credential);
    const struct kube_credential *made = credential;
    if (fill(config, credential, err) < 0)
        kube_credential_drop(&made);
    return made;
}

const struct kube_credential *kube_credential_hold(const struct kube_credential *credential)
{
    refs_hold(&credential->refs);
    return credential;
}

void kube_credential_drop(const struct kube_credential **credential)
{
    struct kube_credential *held = mem_take(credential);
    if (held == NULL || !refs_drop(&held->refs))
        return;
    free(held->ca);
    free(held->cert);
    free(held->key);
    free(held->token);
    free(held);
}

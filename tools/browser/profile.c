#include "tools/browser/profile.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/base/fd.h"

#define PEM_BEGIN "-----BEGIN CERTIFICATE-----"
#define NOWHERE "http://127.0.0.1:1/" /* A port that Chromium refuses to use. */

enum {
    FILE_LIMIT = 16 << 20,
    OPEN_DIRECTORIES = 16,
};

/* Chromium's own sandbox needs namespaces, which berth's does not allow inside it. */
static const char flags[] =
    "--no-sandbox,--disable-quic,--disable-gpu,--disable-extensions,"
    "--component-updater=url-source=" NOWHERE ",--gcm-checkin-url=" NOWHERE ",--gaia-url=" NOWHERE
    ",--autofill-server-url=" NOWHERE ",--google-base-url=" NOWHERE ",about:blank";

/* The preferences behind Chromium's enterprise policies, which could be given only in /etc. */
static const char preferences[] =
    "{\"policy\": {\"url_blocklist\": [\"file://*\", \"view-source:*\", \"devtools://*\","
    "                                 \"chrome://*\"]},"
    " \"download_restrictions\": 3,"
    " \"default_search_provider\": {\"enabled\": false},"
    " \"net\": {\"network_prediction_options\": 2},"
    " \"alternate_error_pages\": {\"enabled\": false},"
    " \"safebrowsing\": {\"enabled\": false},"
    " \"signin\": {\"allowed\": false, \"allowed_on_next_startup\": false},"
    " \"autofill\": {\"profile_enabled\": false, \"credit_card_enabled\": false},"
    " \"credentials_enable_service\": false,"
    " \"browser\": {\"enable_spellchecking\": false},"
    " \"session\": {\"restore_on_startup\": 4, \"startup_urls\": [\"about:blank\"]}}";
static const char local_state[] = "{\"network_time\": {\"network_time_queries_enabled\": false},"
                                  " \"component_updates\": {\"component_updates_enabled\": false}}";

int profile_write(const char *path, const json_t *value, struct berth_error *err)
{
    AUTO(buf_free) struct buf text = {0};
    json_write(&text, value);
    AUTO(fd_close) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0 || fd_write_all(fd, text.data, text.length) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot write %s", path);
    return 0;
}

/* Chromium reads no SSL_CERT_FILE. It takes each certificate as one line of Base64. */
static int add_trusted(json_t *chosen, const char *path, struct berth_error *err)
{
    AUTO(buf_free) struct buf pem = {0};
    if (fd_read_file(AT_FDCWD, path, FILE_LIMIT, &pem) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot read SSL_CERT_FILE, %s", path);
    json_t *list = json_array();
    for (const char *at = buf_text(&pem); (at = strstr(at, PEM_BEGIN)) != NULL;) {
        AUTO(buf_free) struct buf digits = {0};
        for (at += strlen(PEM_BEGIN); *at != '-' && *at != '\0'; at++)
            if (*at > ' ')
                buf_add_char(&digits, *at);
        json_array_append_new(list, json_text(buf_text(&digits)));
    }
    return json_object_set_new(chosen, "certificates", json_pack("{s:o}", "ca_certificates", list));
}

/* Nothing is inherited, so that no variable can change what agent-browser does. */
static void describe(const char *home, const struct settings *settings, struct strlist *env)
{
    strlist_addf(env, "HOME=%s", home);
    strlist_addf(env, "TMPDIR=%s", home);
    strlist_addf(env, "AGENT_BROWSER_SOCKET_DIR=%s", home);
    strlist_addf(env, "AGENT_BROWSER_PROFILE=%s/profile", home);
    strlist_addf(env, "AGENT_BROWSER_EXECUTABLE_PATH=%s", settings->chromium);
    strlist_addf(env, "AGENT_BROWSER_ARGS=%s", flags);
    strlist_add(env, "AGENT_BROWSER_IDLE_TIMEOUT_MS=0");
    strlist_add(env, "AGENT_BROWSER_NO_VERSION_CHECK=1");
    strlist_add(env, "AGENT_BROWSER_NO_WEBMCP=1");
    strlist_add(env, "PATH=/usr/bin:/bin");
    strlist_add(env, "LANG=C.UTF-8");
    if (getenv("TZ") != NULL)
        strlist_addf(env, "TZ=%s", getenv("TZ"));
    if (settings->proxy == NULL)
        return;
    strlist_addf(env, "AGENT_BROWSER_PROXY=%s", settings->proxy);
    /* Loopback too, or a page could reach DevTools and berth-browser itself. */
    strlist_add(env, "AGENT_BROWSER_PROXY_BYPASS=<-loopback>");
}

int profile_make(const char *home, const struct settings *settings, struct strlist *env,
                 struct berth_error *err)
{
    AUTO(mem_free) char *profile = mem_format("%s/profile", home);
    AUTO(mem_free) char *user = mem_format("%s/Default", profile);
    if (mkdir(profile, S_IRWXU) < 0 || mkdir(user, S_IRWXU) < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot make %s", user);
    describe(home, settings, env);

    AUTO(json_drop) json_t *chosen = json_parse(preferences, strlen(preferences), NULL);
    AUTO(json_drop) json_t *state = json_parse(local_state, strlen(local_state), NULL);
    AUTO(mem_free) char *chosen_path = mem_format("%s/Preferences", user);
    AUTO(mem_free) char *state_path = mem_format("%s/Local State", profile);
    if (settings->trusted != NULL && add_trusted(chosen, settings->trusted, err) < 0)
        return -1;
    return profile_write(chosen_path, chosen, err) < 0 ? -1 : profile_write(state_path, state, err);
}

/* Each leads a process group. The id on record may be another process's by now, so it counts only
 * if that process works in `home`. */
static void end_process(const char *home, const char *id)
{
    pid_t pid = (pid_t)strtol(id, NULL, 10);
    AUTO(mem_free) char *link = mem_format("/proc/%d/cwd", pid);
    struct stat ours, theirs;
    if (pid > 1 && stat(home, &ours) == 0 && stat(link, &theirs) == 0 &&
        ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino)
        kill(-pid, SIGKILL);
}

static void end_processes(const char *home)
{
    AUTO(mem_free) char *daemon_path = mem_format("%s/default.pid", home);
    AUTO(buf_free) struct buf daemon = {0};
    if (fd_read_file(AT_FDCWD, daemon_path, FILE_LIMIT, &daemon) == 0)
        end_process(home, buf_text(&daemon));

    AUTO(mem_free) char *lock_path = mem_format("%s/profile/SingletonLock", home);
    char holder[PATH_MAX] = ""; /* HOST-PID */
    if (readlink(lock_path, holder, sizeof holder - 1) > 0 && strchr(holder, '-') != NULL)
        end_process(home, strrchr(holder, '-') + 1);
}

static int remove_entry(const char *path, UNUSED const struct stat *info, UNUSED int type,
                        UNUSED struct FTW *place)
{
    remove(path);
    return 0;
}

void profile_destroy(const char *home)
{
    end_processes(home);
    nftw(home, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}

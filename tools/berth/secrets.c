#include "tools/berth/secrets.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/connection/source.h"
#include "proto/egress/reasons.h"
#include "proto/resource/secret_flag.h"
#include "runtime/actor/actor.h"
#include "runtime/base/fd.h"
#include "runtime/base/map.h"
#include "runtime/base/text.h"
#include "tools/berth/interrupts.h"
#include "tools/berth/output.h"

enum {
    FOLLOWED_LIMIT = 4096, /* The latest to be acquired. */
    /* A change is told twice, since an acquire with the old value may overtake the first. */
    TELLINGS = 2,
};

struct rotation {
    const struct client *client;
    pthread_t thread;
    int stop_fd;
    int64_t *due_ms; /* When each is next read. The thread's own. */

    pthread_mutex_t lock; /* Over the secrets' values, and what follows. */
    struct overrides overrides;
    struct map followed; /* A set of sandbox keys, in JSON. */
    unsigned tellings;   /* That are still owed. */
};

static char *read_secret(const struct connection *flag, int stop_fd, int64_t *fresh_ms,
                         struct berth_error *err)
{
    const struct source_read read = {&flag->source, EGRESS_SECRET_LIMIT, STDERR_FILENO, stop_fd};
    AUTO(buf_free) struct buf bytes = {0};
    AUTO(mem_free) char *secret = NULL;
    if (source_read(&read, &bytes, fresh_ms, err) == 0)
        secret = secret_from_bytes(buf_text(&bytes), bytes.length, err);
    if (secret != NULL && text_is_utf8(secret, strlen(secret)))
        return mem_take(&secret);
    if (secret != NULL)
        berth_fail(err, BERTH_REASON_SECRET_UNAVAILABLE, "the secret is not UTF-8");
    berth_fail_context(err, "%s", flag->name);
    return NULL;
}

int secrets_add(const char *flag, struct connections *secrets, struct berth_error *err)
{
    if (secret_flag_parse(flag, secrets, err) < 0)
        return usage_fail(err, "--secret: %s", err->message);
    struct connection *added = &secrets->items[secrets->count - 1];
    int64_t fresh_ms;
    added->credential.secret = read_secret(added, -1, &fresh_ms, err);

    /* Neither a variable nor a pipe has anything new to give. */
    struct stat info;
    if (added->source.origin == SECRET_ENV ||
        (added->source.origin == SECRET_FILE && stat(added->source.name, &info) == 0 &&
         !S_ISREG(info.st_mode)))
        secret_source_free(&added->source);
    return added->credential.secret != NULL ? 0 : -1;
}

static int64_t now_ms(void)
{
    return (int64_t)(uv_hrtime() / 1000000);
}

static bool is_stopped(const struct rotation *rotation, int wait_ms)
{
    return poll(&(struct pollfd){rotation->stop_fd, .events = POLLIN}, 1, wait_ms) > 0;
}

/* Returns how long the value stands. Files are read under the lock, so that of two threads the
 * later has the last word; only one thread runs commands. */
static int64_t read_again(struct rotation *rotation, struct connection *flag)
{
    bool runs = flag->source.origin == SECRET_COMMAND;
    int64_t fresh_ms = 0;
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(mem_free)
    char *secret = runs ? read_secret(flag, rotation->stop_fd, &fresh_ms, &err) : NULL;
    pthread_mutex_lock(&rotation->lock);
    if (!runs)
        secret = read_secret(flag, rotation->stop_fd, &fresh_ms, &err);
    if (!text_equal(secret, flag->credential.secret) && !is_stopped(rotation, 0)) {
        if (secret == NULL)
            output_error(&err);
        mem_set(&flag->credential.secret, secret);
        rotation->tellings = TELLINGS;
    }
    pthread_mutex_unlock(&rotation->lock);
    return fresh_ms;
}

/* Returns whether the service answered. */
static bool tell_one(struct rotation *rotation, const char *key, json_t *overrides, bool last)
{
    AUTO(json_drop) json_t *body = json_parse(key, strlen(key), NULL);
    AUTO(berth_error_clear) struct berth_error err = {0};
    json_object_set(body, "overrides", overrides);
    client_send(rotation->client, "POST", "/v1/sandboxes/secrets", body, NULL, &err);
    if (last && berth_error_is(&err, BERTH_REASON_UNKNOWN_CLAIM)) {
        pthread_mutex_lock(&rotation->lock);
        map_remove(&rotation->followed, key);
        pthread_mutex_unlock(&rotation->lock);
    }
    return !actor_error_is_undecided(&err);
}

static void tell(struct rotation *rotation)
{
    AUTO(strlist_free) struct strlist keys = {0};
    AUTO(json_drop) json_t *overrides = NULL;
    pthread_mutex_lock(&rotation->lock);
    if (rotation->tellings > 0) {
        rotation->tellings--;
        overrides = overrides_encode_with_secrets(&rotation->overrides);
        map_each(entry, &rotation->followed)
            strlist_add(&keys, entry->key);
    }
    bool last = rotation->tellings == 0;
    pthread_mutex_unlock(&rotation->lock);

    bool answered = true;
    for (size_t i = 0; i < keys.count && !is_stopped(rotation, 0); i++)
        answered &= tell_one(rotation, keys.items[i], overrides, last);
    pthread_mutex_lock(&rotation->lock);
    if (!answered)
        rotation->tellings = TELLINGS;
    pthread_mutex_unlock(&rotation->lock);
}

static void *rotate(void *context)
{
    struct rotation *rotation = context;
    const struct connections *secrets = &rotation->overrides.secrets;
    while (!is_stopped(rotation, SOURCE_POLL_MS)) {
        for (size_t i = 0; i < secrets->count; i++) {
            if (secrets->items[i].source.origin == SECRET_NOWHERE || now_ms() < rotation->due_ms[i])
                continue;
            int64_t fresh_ms = read_again(rotation, &secrets->items[i]);
            rotation->due_ms[i] = now_ms() + fresh_ms;
        }
        tell(rotation);
    }
    return NULL;
}

static void rotation_free(struct rotation *rotation)
{
    fd_close(&rotation->stop_fd);
    overrides_free(&rotation->overrides);
    map_free(&rotation->followed);
    free(rotation->due_ms);
    free(rotation);
}

struct rotation *rotation_start(const struct client *client, const struct overrides *overrides)
{
    if (!connections_have_sources(&overrides->secrets))
        return NULL;
    struct rotation *rotation = mem_zalloc(sizeof *rotation);
    *rotation = (struct rotation){client, .stop_fd = eventfd(0, EFD_CLOEXEC),
                                  .due_ms = mem_array(overrides->secrets.count, sizeof(int64_t)),
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
    overrides_copy(&rotation->overrides, overrides);
    for (size_t i = 0; i < overrides->secrets.count; i++)
        if (overrides->secrets.items[i].source.origin == SECRET_COMMAND)
            rotation->due_ms[i] = now_ms() + SOURCE_COMMAND_LEAST_MS;
    if (rotation->stop_fd >= 0 && interrupts_start_thread(&rotation->thread, rotate, rotation) == 0)
        return rotation;
    output_note("secrets will not be read again: %s", strerror(errno));
    rotation_free(rotation);
    return NULL;
}

void rotation_stop(struct rotation **slot)
{
    struct rotation *rotation = mem_take(slot);
    if (rotation == NULL)
        return;
    eventfd_write(rotation->stop_fd, 1);
    pthread_join(rotation->thread, NULL);
    rotation_free(rotation);
}

static void follow(struct rotation *rotation, const json_t *key)
{
    AUTO(buf_free) struct buf text = {0};
    json_write(&text, key);
    struct map *followed = &rotation->followed;
    pthread_mutex_lock(&rotation->lock);
    map_remove(followed, text.data);
    if (followed->entries.count == FOLLOWED_LIMIT)
        map_remove(followed, CONTAINER_OF(followed->entries.first, struct map_entry, order)->key);
    map_put(followed, text.data, rotation);
    pthread_mutex_unlock(&rotation->lock);
}

void rotation_follow(struct rotation *rotation, const struct sandbox_key *key)
{
    if (rotation == NULL)
        return;
    AUTO(json_drop) json_t *json = sandbox_key_encode(key);
    follow(rotation, json);
}

void rotation_fill(void *context, json_t *acquire)
{
    static const char *const parts[] = {"namespace", "runtime", "session", "handle"};
    struct rotation *rotation = context;
    AUTO(json_drop) json_t *key = json_object();
    for (size_t i = 0; i < COUNT(parts); i++)
        json_set_text(key, parts[i], json_get_text(acquire, parts[i]));
    follow(rotation, key);

    const struct connections *secrets = &rotation->overrides.secrets;
    for (size_t i = 0; i < secrets->count; i++)
        if (secrets->items[i].source.origin == SECRET_FILE)
            read_again(rotation, &secrets->items[i]);
    pthread_mutex_lock(&rotation->lock);
    json_object_set_new(acquire, "overrides", overrides_encode_with_secrets(&rotation->overrides));
    pthread_mutex_unlock(&rotation->lock);
}

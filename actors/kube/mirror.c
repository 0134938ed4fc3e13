/* A watch cannot be told from a dead connection while nothing happens, so each one is short: the
 * server is asked to end it, and if that end does not come, it is dropped. The next takes up where
 * it left off. */
#include "actors/kube/mirror.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "actors/kube/internal.h"
#include "proto/kubeapi/answer.h"
#include "proto/kubeapi/ledger.h"
#include "runtime/base/text.h"
#include "runtime/http/url.h"

enum {
    PAGE = 500,
    PAGE_TIMEOUT_MS = 60 * 1000,
    EVENT_LIMIT = 32 << 20,
    WATCH_GRACE_MS = 3000, /* For connecting, and for its end to arrive. */
    BRIEF_WATCH_MS = 500,  /* One that ends sooner counts as a failure. */
};

struct kube_mirror {
    struct kube_client *client;
    char *api_version, *plural, *namespace;
    char *selectors; /* As the start of a query. */
    struct kube_mirror_events events;
    void *user;

    struct ledger ledger;
    bool synced, must_list, closed;
    struct kube_call *call;
    json_t *listed;  /* The items of the pages so far. */
    struct buf line; /* The start of the watch's next event. */
    int64_t began_ms;
    uv_timer_t pause;
    unsigned failures;
    char *trouble; /* The reason that was last reported. */
};

static void resume(uv_timer_t *timer);

static void abandon_call(struct kube_mirror *mirror)
{
    kube_call_cancel(mem_take(&mirror->call));
    json_drop(&mirror->listed);
    buf_free(&mirror->line);
}

/* `err` is NULL for a setback that is part of the protocol. */
static void try_later(struct kube_mirror *mirror, const struct berth_error *err)
{
    abandon_call(mirror);
    uv_timer_start(&mirror->pause, resume, (uint64_t)kube_backoff_ms(++mirror->failures), 0);
    if (err == NULL || text_equal(mirror->trouble, err->reason))
        return;
    mem_set(&mirror->trouble, err->reason);
    AUTO(berth_error_clear) struct berth_error told = {0};
    berth_fail(&told, err->reason, "cannot %s %s: %s", mirror->must_list ? "list" : "watch",
               mirror->plural, err->message);
    if (mirror->events.troubled != NULL)
        mirror->events.troubled(mirror->user, &told);
}

static struct kube_request request_for(const struct kube_mirror *mirror, const char *query,
                                       int64_t timeout_ms)
{
    return (struct kube_request){
        .path = {mirror->api_version, mirror->plural, .namespace = mirror->namespace},
        .query = query,
        .timeout_ms = timeout_ms,
    };
}

/* Watching. */

/* 410: the version is too old. 504: it is too new, for a server that has been restored. */
static void on_watch_refused(struct kube_mirror *mirror, int status, const struct berth_error *err)
{
    mirror->must_list = status == 410 || status == 504;
    try_later(mirror, mirror->must_list ? NULL : err);
}

static void take_event(struct kube_mirror *mirror, const char *line, size_t length)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    enum kube_event_type type = KUBE_EVENT_ERROR;
    AUTO(json_drop) json_t *object = kube_event_parse(line, length, &type, &err);
    if (object == NULL) {
        mirror->must_list = true;
        try_later(mirror, &err);
    } else if (type == KUBE_EVENT_ERROR) {
        int status = (int)json_get_int(object, "code", 500);
        kube_refusal(status, object, &err);
        on_watch_refused(mirror, status, &err);
    } else if (type == KUBE_EVENT_BOOKMARK) {
        mirror->ledger.position = kube_version(object);
    } else {
        ledger_take_event(&mirror->ledger, object, type == KUBE_EVENT_DELETED);
    }
}

static void on_watch_data(void *user, const char *bytes, size_t length)
{
    struct kube_mirror *mirror = user;
    for (const char *end; (end = memchr(bytes, '\n', length)) != NULL;) {
        size_t used = (size_t)(end - bytes) + 1;
        AUTO(buf_free) struct buf line = mirror->line;
        mirror->line = (struct buf){0};
        buf_add(&line, bytes, used);
        take_event(mirror, line.data, line.length);
        if (mirror->call == NULL)
            return;
        bytes += used;
        length -= used;
    }
    buf_add(&mirror->line, bytes, length);
    if (mirror->line.length > EVENT_LIMIT) {
        mirror->must_list = true;
        try_later(mirror, &(struct berth_error){BERTH_REASON_TOO_LARGE, "an event is too large"});
    }
}

static void on_watch_done(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    struct kube_mirror *mirror = user;
    mirror->call = NULL;
    bool ran_its_course = err == NULL || berth_error_is(err, BERTH_REASON_TIMEOUT);
    if (!ran_its_course || kube_clock_ms() - mirror->began_ms < BRIEF_WATCH_MS) {
        on_watch_refused(mirror, answer->status, err);
        return;
    }
    abandon_call(mirror);
    mirror->failures = 0;
    mem_free(&mirror->trouble);
    resume(&mirror->pause);
}

static void watch(struct kube_mirror *mirror)
{
    int64_t seconds = (kube_client_watch_ms(mirror->client) + 999) / 1000;
    AUTO(mem_free)
    char *query = mem_format("%swatch=true&allowWatchBookmarks=true&resourceVersion=%" PRIu64
                             "&timeoutSeconds=%" PRId64,
                             mirror->selectors, mirror->ledger.position, seconds);
    const struct kube_request request = request_for(mirror, query, seconds * 1000 + WATCH_GRACE_MS);
    mirror->began_ms = kube_clock_ms();
    mirror->call = kube_call_stream(mirror->client, &request, on_watch_data, on_watch_done, mirror);
}

/* Listing. */

static void list(struct kube_mirror *mirror, const char *cursor);

/* The items of a built-in kind's list do not say what they are. */
static void gather(struct kube_mirror *mirror, const json_t *page)
{
    const char *kind = json_get_text(page, "kind");
    const json_t *items = json_object_get(page, "items");
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i);
        if (kube_meta(item, "name") == NULL)
            continue;
        kube_drop_managed_fields(item);
        json_set_text(item, "apiVersion", mirror->api_version);
        if (kind != NULL && text_ends_with(kind, "List"))
            json_object_set_new(item, "kind", json_stringn(kind, strlen(kind) - strlen("List")));
        json_array_append(mirror->listed, item);
    }
}

static void on_page(void *user, struct kube_answer *answer, const struct berth_error *err)
{
    static const struct berth_error no_list = {BERTH_REASON_GONE, "the answer is not a list"};
    struct kube_mirror *mirror = user;
    mirror->call = NULL;
    if (err == NULL && kube_version(answer->json) == 0)
        err = &no_list;
    if (err != NULL) {
        try_later(mirror, answer->status != 410 ? err : NULL);
        return;
    }
    gather(mirror, answer->json);
    const char *cursor = kube_meta(answer->json, "continue");
    if (cursor != NULL && cursor[0] != '\0') {
        list(mirror, cursor);
        return;
    }
    AUTO(json_drop) json_t *items = mem_take(&mirror->listed);
    ledger_take_list(&mirror->ledger, items, kube_version(answer->json));
    if (mirror->closed)
        return;
    mirror->must_list = false;
    mirror->synced = true;
    watch(mirror);
    if (mirror->events.synced != NULL)
        mirror->events.synced(mirror->user);
}

static void add_parameter(struct buf *query, const char *name, const char *value)
{
    if (value == NULL)
        return;
    buf_printf(query, "%s=", name);
    url_encode(query, value);
    buf_add_char(query, '&');
}

static void list(struct kube_mirror *mirror, const char *cursor)
{
    AUTO(buf_free) struct buf query = {0};
    buf_add_text(&query, mirror->selectors);
    add_parameter(&query, "continue", cursor);
    buf_printf(&query, "limit=%d", PAGE);
    const struct kube_request request = request_for(mirror, query.data, PAGE_TIMEOUT_MS);
    if (cursor == NULL)
        mirror->listed = json_array();
    mirror->call = kube_call_start(mirror->client, &request, on_page, mirror);
}

static void resume(uv_timer_t *timer)
{
    struct kube_mirror *mirror = CONTAINER_OF(timer, struct kube_mirror, pause);
    abandon_call(mirror);
    if (mirror->must_list)
        list(mirror, NULL);
    else
        watch(mirror);
}

struct kube_mirror *kube_mirror_open(struct kube_client *client,
                                     const struct kube_selection *selection,
                                     const struct kube_mirror_events *events, void *user)
{
    AUTO(buf_free) struct buf selectors = {0};
    add_parameter(&selectors, "labelSelector", selection->labels);
    add_parameter(&selectors, "fieldSelector", selection->fields);
    struct kube_mirror *mirror = mem_zalloc(sizeof *mirror);
    *mirror = (struct kube_mirror){
        .client = client,
        .api_version = mem_strdup(selection->api_version),
        .plural = mem_strdup(selection->plural),
        .namespace = mem_strdup(selection->namespace),
        .selectors = mem_strdup(buf_text(&selectors)),
        .events = *events,
        .user = user,
        .ledger = {.changed = events->changed, .user = user},
        .must_list = true,
    };
    uv_timer_init(kube_client_loop(client), &mirror->pause);
    list(mirror, NULL);
    return mirror;
}

static void on_closed(uv_handle_t *pause)
{
    struct kube_mirror *mirror = CONTAINER_OF(pause, struct kube_mirror, pause);
    ledger_free(&mirror->ledger);
    free(mirror->api_version);
    free(mirror->plural);
    free(mirror->namespace);
    free(mirror->selectors);
    free(mirror->trouble);
    free(mirror);
}

void kube_mirror_close(struct kube_mirror *mirror)
{
    if (mirror == NULL)
        return;
    abandon_call(mirror);
    mirror->closed = true;
    mirror->ledger.changed = NULL;
    uv_close((uv_handle_t *)&mirror->pause, on_closed);
}

void kube_mirror_refresh(struct kube_mirror *mirror)
{
    abandon_call(mirror);
    mem_free(&mirror->trouble);
    mirror->must_list = true;
    uv_timer_start(&mirror->pause, resume, 0, 0);
}

bool kube_mirror_is_synced(const struct kube_mirror *mirror)
{
    return mirror->synced;
}

const json_t *kube_mirror_get(const struct kube_mirror *mirror, const char *namespace,
                              const char *name)
{
    return ledger_get(&mirror->ledger, namespace, name);
}

void kube_mirror_each(const struct kube_mirror *mirror,
                      void (*visit)(void *context, const json_t *object), void *context)
{
    ledger_each(&mirror->ledger, visit, context);
}

void kube_mirror_note(struct kube_mirror *mirror, json_t *object)
{
    ledger_note(&mirror->ledger, object);
}

void kube_mirror_note_gone(struct kube_mirror *mirror, const char *namespace, const char *name,
                           const char *uid)
{
    ledger_note_gone(&mirror->ledger, namespace, name, uid);
}

/* Reading and deleting resources. */
#include <string.h>

#include "actors/api/apply.h"
#include "actors/api/sandboxes.h"
#include "actors/store/store.h"
#include "proto/nearest.h"
#include "runtime/base/text.h"

static int read_kind(const char *plural, enum kind *kind, struct berth_error *err)
{
    if (kind_by_alias(plural, kind))
        return 0;
    AUTO(strlist_free) struct strlist plurals = {0};
    for (enum kind each = 0; each < KIND_VISIBLE_COUNT; each++)
        strlist_add(&plurals, kind_info(each)->plural);
    AUTO(mem_free) char *hint = nearest_hint(plural, &plurals);
    return berth_fail(err, BERTH_REASON_NOT_FOUND, "there is no kind \"%s\"; %s", plural, hint);
}

/* A misspelt namespace would otherwise mean the default one, even to a DELETE. */
static int check_query(const char *query, struct berth_error *err)
{
    if (*query == '\0' || (text_starts_with(query, "namespace=") && strchr(query, '&') == NULL))
        return 0;
    return berth_fail(err, BERTH_REASON_BAD_REQUEST, "the query may hold only namespace=NAME");
}

/* Reads what the path and query name: one resource, or the next page of a kind. */
static void read_resources(struct api_request *request, request_step *next)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(mem_free) char *namespace = NULL;
    const char *name = request->match.params.items[1];
    enum kind kind;
    if (read_kind(request->match.params.items[0], &kind, &err) < 0 ||
        check_query(request->http->query, &err) < 0 ||
        request_namespace(request, &namespace, &err) < 0) {
        request_fail(request, &err);
        return;
    }
    if (!kind_info(kind)->namespaced)
        mem_set(&namespace, "");
    else if (namespace == NULL && name != NULL)
        mem_set(&namespace, BERTH_DEFAULT_NAME);
    void *read = store_read(kind, namespace, name, NULL);
    request_store(request, name != NULL ? read : store_read_page(read, request->last), next);
}

/* A list goes out a page at a time, as fast as its caller reads. */

static void on_page(struct api_request *request, void *reply)
{
    const struct store_objects *page = reply;
    AUTO(buf_free) struct buf text = {0};
    if (request->last == NULL) {
        http_respond_begin(request->http, 200, "application/json", HTTP_UNKNOWN_LENGTH);
        buf_add_text(&text, "{\"items\":[");
    }
    for (size_t i = 0; i < page->count; i++) {
        if (i > 0 || request->last != NULL)
            buf_add_char(&text, ',');
        json_write(&text, page->items[i]->json);
    }
    if (page->count < STORE_PAGE) {
        buf_add_text(&text, "]}\n");
        http_respond_write(request->http, text.data, text.length);
        http_respond_end(request->http);
        request_end(request);
        return;
    }
    http_respond_write(request->http, text.data, text.length);
    object_drop(&request->last);
    request->last = object_hold(page->items[page->count - 1]);
    if (!http_respond_is_full(request->http))
        read_resources(request, on_page);
}

static void on_drained(void *user)
{
    struct api_request *request = user;
    if (request->ask == NULL)
        read_resources(request, on_page);
}

void handle_list(struct api_request *request)
{
    static const struct http_request_events events = {.drained = on_drained, .gone = request_end};
    http_watch(request->http, &events, request);
    read_resources(request, on_page);
}

/* The one object that was read. If there is none, the request is over. */
static const struct object *found_or_refuse(struct api_request *request,
                                            const struct store_objects *found)
{
    if (found->count > 0)
        return found->items[0];
    AUTO(mem_free) char *namespace = NULL;
    char *const *params = request->match.params.items;
    enum kind kind = KIND_CLASS;
    kind_by_alias(params[0], &kind);
    request_namespace(request, &namespace, NULL);
    const struct kind_info *info = kind_info(kind);
    if (info->namespaced)
        request_refuse(request, BERTH_REASON_NOT_FOUND, "there is no %s \"%s\" in the namespace %s",
                       info->name, params[1], namespace != NULL ? namespace : BERTH_DEFAULT_NAME);
    else
        request_refuse(request, BERTH_REASON_NOT_FOUND, "there is no %s \"%s\"", info->name,
                       params[1]);
    return NULL;
}

static void on_found(struct api_request *request, void *reply)
{
    const struct object *object = found_or_refuse(request, reply);
    if (object == NULL)
        return;
    http_respond_json(request->http, 200, object->json);
    request_end(request);
}

void handle_get(struct api_request *request)
{
    read_resources(request, on_found);
}

static void on_released(struct api_request *request, void *reply)
{
    json_object_update_new(request->result, sandboxes_encode_synced(reply));
    request_answer(request, 200, mem_take(&request->result));
}

static void release(struct api_request *request, const struct object *claim)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(sandbox_key_free) struct sandbox_key key = {0};
    if (sandboxes_key_of(claim, &key, &err) < 0)
        request_fail(request, &err);
    else
        request_call(request, &(struct sandbox_query){.verb = SANDBOX_RELEASE, .key = key},
                     on_released);
}

static void on_deleted(struct api_request *request, void *reply UNUSED)
{
    apply_settle(request);
}

static void on_found_to_delete(struct api_request *request, void *reply)
{
    const struct object *object = found_or_refuse(request, reply);
    if (object == NULL)
        return;
    if (object->kind == KIND_HOST) {
        request_refuse(request, BERTH_REASON_FORBIDDEN,
                       "a Host goes once its sandbox has been terminated; release its claim, %s",
                       json_get_text(object->status, "claim"));
        return;
    }
    request->result = apply_describe(object, "deleted");
    if (object->kind == KIND_CLAIM) {
        release(request, object);
        return;
    }
    json_t *doomed = object_skeleton(object->kind, object->namespace, object->name);
    request_store(request, store_write_add(store_write(), STORE_DELETE, doomed), on_deleted);
}

void handle_delete(struct api_request *request)
{
    read_resources(request, on_found_to_delete);
}

/* GET /v1/audit */
#include "actors/audit/audit.h"

#include <string.h>

#include "actors/api/request.h"
#include "runtime/http/url.h"

static void on_page(struct api_request *request, void *reply)
{
    const struct audit_page *page = reply;
    json_t *items = json_array();
    json_int_t damaged = 0;
    const char *line = buf_text(&page->lines);
    for (const char *end = line + page->lines.length, *next; line < end; line = next) {
        next = memchr(line, '\n', (size_t)(end - line));
        next = next != NULL ? next + 1 : end;
        AUTO(json_drop) json_t *record = json_parse(line, (size_t)(next - line), NULL);
        if (json_is_object(record))
            json_array_append(items, record);
        else
            damaged += *line != '\n';
    }
    request_answer(request, 200,
                   json_pack("{s:o, s:s, s:b, s:b, s:I}", "items", items, "cursor", page->cursor,
                             "more", page->more, "missed", page->missed, "damaged", damaged));
}

void handle_audit(struct api_request *request)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(sandbox_key_free) struct sandbox_key own = {0};
    AUTO(mem_free) char *cursor = NULL;
    if (url_query_get(request->http->query, "cursor", &cursor, &err) < 0 ||
        (!request_is_owners(request) && request_confine(request, &own, &err) < 0)) {
        request_fail(request, &err);
        return;
    }
    struct audit_read *read = message_new(&audit_read_type);
    read->cursor = mem_take(&cursor);
    read->namespace = mem_take(&own.namespace);
    read->runtime = mem_take(&own.runtime);
    request_ask(request, request->api->options->audit, read, on_page);
}

/* Every request through a proxy makes a line, so they are written without a tree of JSON values. */
#include "actors/audit/line.h"

#include <inttypes.h>
#include <string.h>

#include "actors/audit/fields.h"
#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"

#define GAP ",\"kind\":\"gap\""

static const char *const kinds[AUDIT_KIND_COUNT] = {
    [AUDIT_CLAIM] = "claim",
    [AUDIT_EGRESS] = "egress",
    [AUDIT_POLICY] = "policy",
    [AUDIT_MOUNT] = "mount",
};

static const char *const verdicts[AUDIT_VERDICT_COUNT] = {
    [AUDIT_ALLOW] = "allow", [AUDIT_DENY] = "deny", [AUDIT_WOULD_DENY] = "wouldDeny",
    [AUDIT_FAIL] = "fail",   [AUDIT_CUT] = "cut",
};

static bool needs_no_escape(const char *text)
{
    while (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
        text++;
    return *text == '\0';
}

static void add_name(struct buf *out, const char *name)
{
    buf_add(out, ",\"", 2);
    buf_add_text(out, name);
    buf_add(out, "\":", 2);
}

static void add_text(struct buf *out, const char *name, const char *text)
{
    if (text == NULL)
        return;
    add_name(out, name);
    if (needs_no_escape(text)) {
        buf_add_char(out, '"');
        buf_add_text(out, text);
        buf_add_char(out, '"');
        return;
    }
    AUTO(json_drop) json_t *value = json_text(text);
    AUTO(mem_free) char *escaped = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    for (const char *c = escaped; *c != '\0'; c++)
        buf_add_text(out, *c == 0x7f ? "\\u007F" : (char[]){*c, '\0'});
}

static void begin(struct buf *out, int64_t time_ms)
{
    _Static_assert(AUDIT_VERSION == 1, "the line below says so");
    buf_add_text(out, "{\"v\":1");
    add_text(out, "time", timestamp_format(time_ms).text);
}

void audit_line_add(struct buf *out, const struct audit_record *record)
{
    begin(out, record->entry.time_ms);
    add_text(out, "kind", kinds[record->entry.kind]);
    add_text(out, "verdict", verdicts[record->entry.verdict]);
    for (const struct wire_field *field = audit_record_fields; field->name != NULL; field++) {
        if (field->kind == WIRE_KIND_TEXT) {
            add_text(out, field->name, *audit_text(record, field));
        } else if (field->kind == WIRE_KIND_BOOL && ((const char *)record)[field->offset]) {
            add_name(out, field->name);
            buf_add_text(out, "true");
        }
    }
    buf_add_text(out, "}\n");
}

void audit_line_add_gap(struct buf *out, int64_t now_ms, uint64_t lost)
{
    begin(out, now_ms);
    buf_printf(out, GAP ",\"lost\":%" PRIu64 "}\n", lost);
}

/* No text can pass for these members, since its quotes are escaped. */
void audit_lines_confine(struct buf *lines, const char *namespace, const char *runtime)
{
    AUTO(buf_free) struct buf own = {0};
    add_text(&own, "namespace", namespace);
    add_text(&own, "runtime", runtime);

    AUTO(buf_free) struct buf all = *lines;
    *lines = (struct buf){0};
    const char *line = buf_text(&all);
    for (const char *end = line + all.length, *next; line < end; line = next) {
        next = memchr(line, '\n', (size_t)(end - line));
        next = next != NULL ? next + 1 : end;
        size_t length = (size_t)(next - line);
        if (memmem(line, length, buf_text(&own), own.length) != NULL ||
            memmem(line, length, GAP, strlen(GAP)) != NULL)
            buf_add(lines, line, length);
    }
}

#include <stdlib.h>
#include <string.h>

#include "actors/audit/fields.h"
#include "runtime/base/wall_clock.h"

#define TEXT(member) #member, WIRE(struct audit_record, entry.member), .optional = true

const struct wire_field audit_record_fields[] = {
    {"time", WIRE(struct audit_record, entry.time_ms)},
    {"kind", WIRE_ENUM(struct audit_record, entry.kind, AUDIT_KIND_COUNT)},
    {"verdict", WIRE_ENUM(struct audit_record, entry.verdict, AUDIT_VERDICT_COUNT)},
    {TEXT(phase)},
    {TEXT(namespace)},
    {TEXT(runtime)},
    {TEXT(session)},
    {TEXT(handle)},
    {TEXT(claim)},
    {TEXT(user)},
    {TEXT(host)},
    {TEXT(method)},
    {TEXT(path)},
    {TEXT(connection)},
    {"credential", WIRE(struct audit_record, entry.credential)},
    {TEXT(tool)},
    {TEXT(policy)},
    {TEXT(role)},
    {TEXT(reason)},
    {TEXT(message)},
    {"shortened", WIRE(struct audit_record, shortened)},
    {0},
};

static void record_clear(struct message *message)
{
    for (const struct wire_field *field = audit_record_fields; field->name != NULL; field++)
        if (field->kind == WIRE_KIND_TEXT)
            free(*audit_text((struct audit_record *)message, field));
}

static void read_clear(struct message *message)
{
    struct audit_read *read = (struct audit_read *)message;
    free(read->cursor);
    free(read->namespace);
    free(read->runtime);
}

static void page_clear(struct message *message)
{
    struct audit_page *page = (struct audit_page *)message;
    buf_free(&page->lines);
    free(page->cursor);
}

const struct message_type audit_record_type = {"audit.record", sizeof(struct audit_record),
                                               .clear = record_clear};
const struct message_type audit_read_type = {"audit.read", sizeof(struct audit_read),
                                             .clear = read_clear};
const struct message_type audit_page_type = {"audit.page", sizeof(struct audit_page),
                                             .clear = page_clear};

static const struct wire_field read_fields[] = {
    {"cursor", WIRE(struct audit_read, cursor), .optional = true},
    {"namespace", WIRE(struct audit_read, namespace), .optional = true},
    {"runtime", WIRE(struct audit_read, runtime), .optional = true},
    {0},
};
static const struct wire_field page_fields[] = {
    {"lines", WIRE(struct audit_page, lines)},
    {"cursor", WIRE(struct audit_page, cursor)},
    {"more", WIRE(struct audit_page, more)},
    {"missed", WIRE(struct audit_page, missed)},
    {0},
};

static const struct wire_type page_wire = {&audit_page_type, .fields = page_fields};
const struct wire_type audit_read_wire = {&audit_read_type, read_fields, .answer = &page_wire};
const struct wire_type audit_record_wire = {&audit_record_type, .fields = audit_record_fields};

struct audit_record *audit_record_new(const struct audit_entry *entry)
{
    struct audit_record *record = message_new(&audit_record_type);
    record->entry = *entry;
    for (const struct wire_field *field = audit_record_fields; field->name != NULL; field++) {
        const char *text = field->kind == WIRE_KIND_TEXT ? *audit_text(record, field) : NULL;
        if (text == NULL)
            continue;
        size_t length = strnlen(text, AUDIT_TEXT_LIMIT);
        record->shortened |= text[length] != '\0';
        *audit_text(record, field) = mem_strndup(text, length);
    }
    return record;
}

void audit_send(struct actor *self, struct actor_ref audit, const struct audit_entry *entry)
{
    if (audit.id == 0)
        return;
    struct audit_record *record = audit_record_new(entry);
    if (entry->time_ms == 0)
        record->entry.time_ms = wall_clock_ms();
    /* The log cannot count one that is lost on the way to another process. */
    if (actor_send(self, audit, record) != ACTOR_SENT)
        actor_log(self, "the audit log is behind or out of reach, and has missed a record");
}

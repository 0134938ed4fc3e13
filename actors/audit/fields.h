/* A record's fields have the same names and order on a link as in the log. */
#pragma once

#include "actors/audit/audit.h"

extern const struct wire_field audit_record_fields[];

/* Where a record keeps a field of WIRE_KIND_TEXT. */
static inline char **audit_text(const struct audit_record *record, const struct wire_field *field)
{
    return (char **)(void *)((char *)record + field->offset);
}

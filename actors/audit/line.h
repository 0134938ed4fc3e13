/* Records as they are stored: one line of JSON each, which no terminal acts on. */
#pragma once

#include "actors/audit/audit.h"

enum {
    AUDIT_VERSION = 1
};

void audit_line_add(struct buf *out, const struct audit_record *record);
/* The record that stands for `lost` others. */
void audit_line_add_gap(struct buf *out, int64_t now_ms, uint64_t lost);

/* Keeps the lines of one runtime, and the gaps. */
void audit_lines_confine(struct buf *lines, const char *namespace, const char *runtime);

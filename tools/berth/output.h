/* What commands print. Results go to stdout, through stdio: main fails the command if any of it
 * could not be written. Progress, warnings and errors go to stderr. Whatever is printed through
 * these functions is made printable first, so it may hold anybody's text. */
#pragma once

#include "runtime/base/json.h"
#include "tools/berth/command.h"

extern const struct flag output_flag; /* -o json */
bool output_wants_json(const struct args *args);

void output_line(const char *format, ...) PRINTF(1, 2); /* One line; adds the line feed. */
void output_text(const char *bytes, size_t length);     /* Line feeds and tabs pass. */
void output_json(const json_t *value);                  /* Indented. */
void output_json_line(const json_t *value);             /* On one line. */
int output_flush(struct berth_error *err);              /* For a command that goes on running. */

void output_note(const char *format, ...) PRINTF(1, 2);     /* "berth: ...", on stderr. */
void output_progress(const char *format, ...) PRINTF(1, 2); /* The same, on a terminal only. */
void output_error(const struct berth_error *err);

/* Aligned columns:
 *     AUTO(table_free) struct table table = {0};
 *     table_header(&table, "NAME\tPHASE");
 *     table_cell(&table, "%s", name); ...
 *     table_print(&table); */
struct table {
    size_t columns;
    struct strlist cells; /* Row by row. */
};

void table_header(struct table *table, const char *titles); /* With tabs between. */
void table_cell(struct table *table, const char *format, ...) PRINTF(2, 3);
void table_print(const struct table *table);
void table_free(struct table *table);

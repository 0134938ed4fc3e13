#include "tools/berth/output.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "runtime/base/text.h"

enum {
    COLUMN_GAP = 3
};

const struct flag output_flag = {
    "output", 'o', .value = "FORMAT", .help = "Print json in place of text", .choices = "json",
};

bool output_wants_json(const struct args *args)
{
    return args_has(args, &output_flag);
}

/* Results. */

/* The caller frees the result. */
PRINTF(2, 0)
static char *format_printable(enum text_layout layout, const char *format, va_list args)
{
    AUTO(mem_free) char *text = mem_vformat(format, args);
    return text_printable(text, layout);
}

void output_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *line = format_printable(TEXT_ONE_LINE, format, args);
    va_end(args);
    puts(line);
}

void output_text(const char *bytes, size_t length)
{
    AUTO(buf_free) struct buf text = {0};
    text_add_printable(&text, bytes, length, TEXT_MANY_LINES);
    fputs(buf_text(&text), stdout);
}

/* JSON escapes the C0 controls, but leaves DEL and the C1 controls, which terminals act on too. */
static void print_json(const json_t *value, size_t flags)
{
    AUTO(mem_free) char *text = json_dumps(value, flags | JSON_ENCODE_ANY);
    for (const unsigned char *at = (unsigned char *)text; at != NULL && *at != '\0'; at++) {
        bool c1 = at[0] == 0xc2 && at[1] < 0xa0;
        at += c1;
        if (c1 || *at == 0x7f)
            printf("\\u%04x", *at);
        else
            putchar(*at);
    }
    putchar('\n');
}

void output_json(const json_t *value)
{
    print_json(value, JSON_INDENT(2));
}

void output_json_line(const json_t *value)
{
    print_json(value, JSON_COMPACT);
}

int output_flush(struct berth_error *err)
{
    errno = EIO; /* The cause of an earlier failure is no longer known. */
    if (fflush(stdout) != 0 || ferror(stdout))
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot write to standard output");
    return 0;
}

/* Messages. */

/* Later lines are indented, so that none can pass for a message of its own. */
PRINTF(1, 0) static void print_note(const char *format, va_list args)
{
    AUTO(mem_free) char *text = format_printable(TEXT_MANY_LINES, format, args);
    AUTO(buf_free) struct buf note = {0};
    buf_add_text(&note, "berth: ");
    for (const char *at = text; *at != '\0'; at++) {
        if (*at != '\n')
            buf_add_char(&note, *at);
        else if (at[1] != '\0')
            buf_add_text(&note, "\n  ");
    }
    buf_add_char(&note, '\n');
    fflush(stdout);
    fd_write_all(STDERR_FILENO, note.data, note.length);
}

void output_note(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    print_note(format, args);
    va_end(args);
}

void output_progress(const char *format, ...)
{
    if (!isatty(STDERR_FILENO))
        return;
    va_list args;
    va_start(args, format);
    print_note(format, args);
    va_end(args);
}

void output_error(const struct berth_error *err)
{
    bool tells_nothing = berth_error_is(err, BERTH_REASON_USAGE) ||
                         berth_error_is(err, BERTH_REASON_BAD_REQUEST) ||
                         berth_error_is(err, BERTH_REASON_INTERNAL);
    if (tells_nothing)
        output_note("%s", err->message);
    else
        output_note("%s: %s", err->reason, err->message);
}

/* Tables. */

void table_header(struct table *table, const char *titles)
{
    for (const char *title = titles;; title += strcspn(title, "\t") + 1) {
        strlist_addf(&table->cells, "%.*s", (int)strcspn(title, "\t"), title);
        table->columns++;
        if (strchr(title, '\t') == NULL)
            return;
    }
}

void table_cell(struct table *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *cell = format_printable(TEXT_ONE_LINE, format, args);
    va_end(args);
    strlist_add(&table->cells, cell);
}

static int character_count(const char *text)
{
    int count = 0;
    for (; *text != '\0'; text++)
        count += ((unsigned char)*text & 0xc0) != 0x80;
    return count;
}

/* Padding is held back until something follows it, so that no line ends in spaces. */
static void print_row(char *const *cells, const int *widths, size_t count)
{
    int padding = 0;
    for (size_t i = 0; i < count; i++) {
        if (cells[i][0] != '\0') {
            printf("%*s%s", padding, "", cells[i]);
            padding = 0;
        }
        padding += widths[i] - character_count(cells[i]) + COLUMN_GAP;
    }
    putchar('\n');
}

void table_print(const struct table *table)
{
    const struct strlist *cells = &table->cells;
    AUTO(mem_free) int *widths = mem_array(table->columns, sizeof *widths);
    for (size_t i = 0; i < cells->count; i++) {
        int *width = &widths[i % table->columns];
        *width = MAX(*width, character_count(cells->items[i]));
    }
    for (size_t i = 0; i < cells->count; i += table->columns)
        print_row(cells->items + i, widths, MIN(table->columns, cells->count - i));
}

void table_free(struct table *table)
{
    strlist_free(&table->cells);
}

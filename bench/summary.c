#include "bench/summary.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "runtime/base/text.h"

enum column {
    COLUMN_ID,
    COLUMN_P50,
    COLUMN_P90,
    COLUMN_P99,
    COLUMN_PEERS,
    COLUMN_RATIO,
    COLUMN_TARGET,
    COLUMN_VERDICT,
    COLUMN_COUNT
};

static const char *const headings[COLUMN_COUNT] = {
    "Row", "berth, p50", "p90", "p99", "Beside, p50", "Ratio", "Target", "Verdict",
};

struct line {
    struct buf cells[COLUMN_COUNT];
};

static void add_number(struct buf *out, double value)
{
    double size = fabs(value);
    if (size >= 999500)
        buf_printf(out, "%.3gM", value / 1e6);
    else if (value >= 999.5)
        buf_printf(out, "%ld,%03ld", lround(value) / 1000, lround(value) % 1000);
    else if (size < 0.1 || (size < 10 && value == round(value)))
        buf_printf(out, "%.2g", value);
    else
        buf_printf(out, "%.*f", size < 10 ? 2 : size < 100, value);
}

static const char *abbreviate(const char *unit)
{
    if (text_equal(unit, "MB a second"))
        return "MB/s";
    if (text_equal(unit, "microseconds"))
        return "us";
    return text_ends_with(unit, " second") ? "/s" : unit;
}

void summary_add_figure(struct buf *out, double value, const char *unit)
{
    add_number(out, value);
    buf_printf(out, " %s", abbreviate(unit));
}

void summary_add_ratio(struct buf *out, double ratio)
{
    if (isnan(ratio))
        return;
    add_number(out, ratio);
    buf_add_char(out, 'x');
}

static void add_peers(struct buf *out, const struct row *row)
{
    for (const struct figures *peer = row->peers; peer < row->peers + ROW_MOST_PEERS; peer++) {
        if (peer->samples == 0)
            continue;
        buf_printf(out, "%s%s: ", out->length > 0 ? "; " : "", peer->name);
        summary_add_figure(out, peer->p50, row->unit);
    }
}

static struct line line_of(const struct row *row)
{
    struct line line = {0};
    struct buf *cells = line.cells;
    buf_add_text(&cells[COLUMN_ID], row->id);
    summary_add_figure(&cells[COLUMN_P50], row->berth.p50, row->unit);
    if (row->berth.samples > 1) {
        add_number(&cells[COLUMN_P90], row->berth.p90);
        add_number(&cells[COLUMN_P99], row->berth.p99);
    }
    add_peers(&cells[COLUMN_PEERS], row);
    summary_add_ratio(&cells[COLUMN_RATIO], row_ratio(row, 0));
    buf_printf(&cells[COLUMN_TARGET], "at %s %g%s%s",
               row->kind == TARGET_RATIO_AT_LEAST ? "least" : "most", row->target,
               row->kind == TARGET_AT_MOST ? " " : "x",
               row->kind == TARGET_AT_MOST ? row->unit : "");
    buf_add_text(&cells[COLUMN_VERDICT], row_verdict(row));
    return line;
}

static void line_free(struct line *line)
{
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        buf_free(&line->cells[i]);
}

static void print_cell(enum column column, const char *text, int width)
{
    bool is_figure = (column >= COLUMN_P50 && column <= COLUMN_P99) || column == COLUMN_RATIO;
    if (column == COLUMN_COUNT - 1)
        puts(text);
    else
        printf("%*s  ", is_figure ? width : -width, text);
}

void summary_print(const struct results *results)
{
    AUTO(mem_free) struct line *lines = mem_array(results->count + 1, sizeof *lines);
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        buf_add_text(&lines[0].cells[i], headings[i]);
    for (size_t i = 0; i < results->count; i++)
        lines[i + 1] = line_of(&results->rows[i]);

    size_t widths[COLUMN_COUNT] = {0};
    for (const struct line *line = lines; line <= lines + results->count; line++) {
        for (size_t i = 0; i < COLUMN_COUNT; i++)
            widths[i] = line->cells[i].length > widths[i] ? line->cells[i].length : widths[i];
    }
    for (struct line *line = lines; line <= lines + results->count; line++) {
        for (enum column i = 0; i < COLUMN_COUNT; i++)
            print_cell(i, buf_text(&line->cells[i]), (int)widths[i]);
        line_free(line);
    }
    putchar('\n');
}

static void print_figures(const struct figures *figures, double ratio)
{
    if (figures->samples == 0)
        return;
    int decimals = figures->p50 < 100 ? 2 : 0;
    printf("  %-20s %7lld %11.*f %11.*f %11.*f", figures->name, figures->samples, decimals,
           figures->p50, decimals, figures->p90, decimals, figures->p99);
    if (!isnan(ratio))
        printf(" %10.3gx", ratio);
    putchar('\n');
}

void summary_print_row(const struct row *row)
{
    printf("%s: %s\n  %-20s %7s %11s %11s %11s %11s\n", row->id, row->title, row->unit, "samples",
           "p50", "p90", "p99", "ratio");
    print_figures(&row->berth, NAN);
    for (size_t i = 0; i < ROW_MOST_PEERS; i++)
        print_figures(&row->peers[i], row_ratio(row, i));
    AUTO(mem_free) char *target = row_describe_target(row);
    printf("  target: %s: %s\n\n", target, row_verdict(row));
}

static void add_footing(struct buf *out, const struct results *results, const char *bullet)
{
    AUTO(mem_free) char *description = results_describe(results);
    AUTO(strlist_free) struct strlist notes = {0};
    results_notes(results, &notes);
    buf_printf(out, "%s\nA ratio is berth's median over the peer's.\n%s", description,
               notes.count > 0 ? "\n" : "");
    for (size_t i = 0; i < notes.count; i++)
        buf_printf(out, "%sNote: %s.\n", bullet, notes.items[i]);
}

void summary_print_footing(const struct results *results)
{
    AUTO(buf_free) struct buf text = {0};
    add_footing(&text, results, "");
    fputs(buf_text(&text), stdout);
}

void summary_write_markdown(struct buf *out, const struct results *results)
{
    buf_add_text(out, "| Row | Work |");
    for (size_t i = COLUMN_P50; i < COLUMN_COUNT; i++)
        buf_printf(out, " %s |", headings[i]);
    buf_add_text(out, "\n|---|---|--:|--:|--:|---|--:|---|---|\n");
    for (const struct row *row = results->rows; row < results->rows + results->count; row++) {
        AUTO(line_free) struct line line = line_of(row);
        buf_printf(out, "| `%s` | %s |", row->id, row->title);
        for (size_t i = COLUMN_P50; i < COLUMN_VERDICT; i++)
            buf_printf(out, " %s |", buf_text(&line.cells[i]));
        buf_printf(out, row_margin(row) < 1 ? " **%s** |\n" : " %s |\n", row_verdict(row));
    }
    buf_add_char(out, '\n');
    add_footing(out, results, "- ");
}

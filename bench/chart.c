#include "bench/chart.h"

#include <math.h>

#include "bench/summary.h"

/* In pixels. Bars start at the target's line, on a scale of powers of two. */
enum {
    WIDTH = 860,
    TOP = 62,
    BOTTOM = 8,
    LINE = 22,
    BAR = 14,
    GAP = 6,
    NAMES_END = 205,
    DOUBLING = 40,
    MOST_DOUBLINGS = 5, /* Either way. A longer bar is cut there, and ends in a point. */
    MIDDLE = NAMES_END + 3 * GAP + MOST_DOUBLINGS * DOUBLING,
    FIGURES_START = MIDDLE + MOST_DOUBLINGS * DOUBLING + 3 * GAP,
};

/* An image cannot ask its page for colours, and the reader's preference need not be the page's.
 * So each of these has a contrast of 4:1 or more with both white and near black. */
#define GREY "#757c85"
#define BLUE "#2f7bd9"
#define ORANGE "#cf5a16"

static void add_escaped(struct buf *out, const char *text)
{
    for (; *text != '\0'; text++) {
        if (*text == '<' || *text == '>' || *text == '&')
            buf_printf(out, "&#%d;", *text);
        else
            buf_add_char(out, *text);
    }
}

static void add_text(struct buf *out, int x, int y, const char *anchor, const char *colour,
                     const char *text)
{
    buf_printf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"%s\" fill=\"%s\">", x, y, anchor,
               colour);
    add_escaped(out, text);
    buf_add_text(out, "</text>\n");
}

static void add_scale(struct buf *out, int height)
{
    add_text(out, MIDDLE - 2 * GAP, 20, "end", ORANGE, "← times short of the target");
    add_text(out, MIDDLE + 2 * GAP, 20, "start", BLUE, "times better than the target →");
    add_text(out, FIGURES_START, TOP - 14, "start", GREY, "measured (target)");
    for (int step = -MOST_DOUBLINGS; step <= MOST_DOUBLINGS; step++) {
        int x = MIDDLE + step * DOUBLING;
        AUTO(mem_free) char *times = mem_format("%d", 1 << (step < 0 ? -step : step));
        add_text(out, x, TOP - 14, "middle", GREY, step == 0 ? "target" : times);
        buf_printf(out, "<path d=\"M%d %dV%d\" stroke=\"" GREY "\" opacity=\"%s\"/>\n", x,
                   TOP - GAP, height - BOTTOM, step == 0 ? "1" : "0.25");
    }
}

static void add_bar(struct buf *out, int top, double margin, const char *colour)
{
    double doublings = margin > 0 ? log2(margin) : -INFINITY;
    double length = fmax(2, fmin(fabs(doublings), MOST_DOUBLINGS) * DOUBLING);
    double point = fabs(doublings) > MOST_DOUBLINGS ? copysign(GAP, doublings) : 0;
    buf_printf(out, "<path d=\"M%d %dh%.1fl%g %d %g %dH%dz\" fill=\"%s\"/>\n", MIDDLE,
               top + (LINE - BAR) / 2, copysign(length, doublings), point, BAR / 2, 0 - point,
               BAR / 2, MIDDLE, colour);
}

static void add_row(struct buf *out, int top, const struct row *row)
{
    double margin = row_margin(row);
    const char *colour = margin < 1 ? ORANGE : GREY;
    AUTO(buf_free) struct buf figures = {0};
    if (isnan(margin))
        buf_add_text(&figures, "no peer");
    else if (row->kind == TARGET_AT_MOST)
        summary_add_figure(&figures, row_outcome(row), row->unit);
    else
        summary_add_ratio(&figures, row_outcome(row));
    buf_printf(&figures, " (%s %g%s)", row->kind == TARGET_RATIO_AT_LEAST ? "≥" : "≤", row->target,
               row->kind == TARGET_AT_MOST ? "" : "x");
    if (row->kind != TARGET_AT_MOST)
        buf_printf(&figures, " %s", row->peers[0].name);

    int baseline = top + LINE - GAP;
    add_text(out, NAMES_END, baseline, "end", colour, row->id);
    add_text(out, FIGURES_START, baseline, "start", colour, buf_text(&figures));
    if (!isnan(margin))
        add_bar(out, top, margin, margin < 1 ? ORANGE : BLUE);
}

void chart_write(struct buf *out, const struct results *results)
{
    int height = TOP + (int)results->count * LINE + BOTTOM;
    buf_printf(out,
               "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
               "viewBox=\"0 0 %d %d\" role=\"img\" font-family=\"Helvetica, Arial, sans-serif\" "
               "font-size=\"13\">\n<title>Each row of berth-bench against its target</title>\n",
               WIDTH, height, WIDTH, height);
    add_scale(out, height);
    for (size_t i = 0; i < results->count; i++)
        add_row(out, TOP + (int)i * LINE, &results->rows[i]);
    buf_add_text(out, "</svg>\n");
}

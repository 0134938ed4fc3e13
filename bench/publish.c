#include "bench/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "bench/bench.h"
#include "bench/chart.h"
#include "bench/summary.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"

#define OPENING_MARK "<!-- berth-bench: figures -->"
#define CLOSING_MARK "<!-- berth-bench: end -->"
#define PAGE_SUFFIX ".md"

enum {
    PAGE_LIMIT = 1 << 20
};

void publish_chart(const struct results *results, const char *path)
{
    AUTO(buf_free) struct buf svg = {0};
    chart_write(&svg, results);
    bench_write_file(path, buf_text(&svg));
}

void publish_page(const struct results *results, const char *path)
{
    AUTO(buf_free) struct buf old = {0};
    if (fd_read_file(AT_FDCWD, path, PAGE_LIMIT, &old) < 0)
        bench_fail("read %s: %s", path, strerror(errno));
    const char *opening = strstr(buf_text(&old), OPENING_MARK);
    const char *closing = opening != NULL ? strstr(opening, CLOSING_MARK) : NULL;
    if (closing == NULL || !text_ends_with(path, PAGE_SUFFIX))
        bench_fail("%s must be a " PAGE_SUFFIX " file with the lines " OPENING_MARK
                   " and " CLOSING_MARK ", between which the figures go",
                   path);

    AUTO(mem_free)
    char *chart = mem_format("%.*s.svg", (int)(strlen(path) - strlen(PAGE_SUFFIX)), path);
    publish_chart(results, chart);

    AUTO(buf_free) struct buf page = {0};
    buf_add(&page, old.data, (size_t)(opening - old.data));
    buf_printf(&page, OPENING_MARK "\n\n![Each row against its target](%s)\n\n", basename(chart));
    summary_write_markdown(&page, results);
    buf_add_char(&page, '\n');
    buf_add(&page, closing, old.length - (size_t)(closing - old.data));

    /* A full disk must not cost the page its prose. */
    AUTO(mem_free) char *draft = mem_format("%s.new", path);
    bench_write_file(draft, buf_text(&page));
    if (rename(draft, path) < 0)
        bench_fail("replace %s: %s", path, strerror(errno));
}

/* berth top */
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "runtime/base/map.h"
#include "tools/berth/commands.h"
#include "tools/berth/inspector.h"
#include "tools/berth/output.h"

/* A frame clears the screen, and cuts off long lines in place of wrapping them. */
#define FRAME_BEGIN "\033[H\033[J\033[?7l"
#define FRAME_END "\033[?7h"

enum {
    LINES_AROUND_ROWS = 4, /* The totals, a gap, the titles and the cursor. */
    USUAL_LINES = 24,
};

struct load {
    struct actor_row row;
    char *path;       /* KIND/NAME */
    char *key;        /* That, and its process. */
    long long recent; /* Messages since the sample before. */
};

struct sample {
    json_t *answer;
    struct load *loads; /* The busiest first. */
    size_t count;
};

static int compare(long long a, long long b)
{
    return (a > b) - (a < b);
}

static int busiest_first(const void *a, const void *b)
{
    const struct load *left = a;
    const struct load *right = b;
    int order = compare(right->row.depth, left->row.depth);
    if (order == 0)
        order = compare(right->recent, left->recent);
    return order != 0 ? order : compare(right->row.processed, left->row.processed);
}

/* Takes `answer`. An actor that the sample before did not have has done all of its work since. */
static struct sample sample_new(json_t *answer, const struct sample *before)
{
    AUTO(map_free) struct map earlier = {0};
    for (size_t i = 0; i < before->count; i++)
        map_put(&earlier, before->loads[i].key, &before->loads[i].row);

    struct sample sample = {.answer = answer};
    AUTO(mem_free) struct actor_row *rows = actor_rows_decode(answer, &sample.count);
    sample.loads = mem_array(sample.count, sizeof *sample.loads);
    for (size_t i = 0; i < sample.count; i++) {
        const struct actor_row *row = &rows[i];
        char *path = mem_format("%s%s%s", row->kind, row->name[0] != '\0' ? "/" : "", row->name);
        char *key = mem_format("%s %s", row->process, path);
        const struct actor_row *was = map_get(&earlier, key);
        long long done = was != NULL && was->processed <= row->processed ? was->processed : 0;
        sample.loads[i] = (struct load){*row, path, key, row->processed - done};
    }
    qsort(sample.loads, sample.count, sizeof *sample.loads, busiest_first);
    return sample;
}

static void sample_free(struct sample *sample)
{
    for (size_t i = 0; i < sample->count; i++) {
        free(sample->loads[i].path);
        free(sample->loads[i].key);
    }
    free(sample->loads);
    json_decref(sample->answer);
}

static void print_sample(const struct sample *sample, bool has_rate, size_t most_rows)
{
    AUTO(table_free) struct table table = {0};
    table_header(&table, "ACTOR\tSTATE\tDEPTH\tPEAK\tMSG/S\tPROCESSED\tDROPPED\tPROCESS");
    long long waiting = 0;
    for (size_t i = 0; i < sample->count; i++) {
        const struct load *load = &sample->loads[i];
        waiting += load->row.depth;
        if (i >= most_rows)
            continue;
        table_cell(&table, "%s", load->path);
        table_cell(&table, "%s", load->row.state);
        table_cell(&table, "%lld", load->row.depth);
        table_cell(&table, "%lld", load->row.peak);
        if (has_rate)
            table_cell(&table, "%lld", load->recent);
        else
            table_cell(&table, "-");
        table_cell(&table, "%lld", load->row.processed);
        table_cell(&table, "%lld", load->row.dropped);
        table_cell(&table, "%s", load->row.process);
    }
    printf("%zu actors, %lld messages waiting\n\n", sample->count, waiting);
    table_print(&table);
    inspector_note_silent(sample->answer);
}

static size_t rows_on_screen(void)
{
    struct winsize size;
    bool known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > LINES_AROUND_ROWS;
    return (size_t)(known ? size.ws_row : USUAL_LINES) - LINES_AROUND_ROWS;
}

static int run(const struct args *args, struct berth_error *err)
{
    AUTO(inspector_close) struct inspector inspector = {0};
    if (inspector_open(&inspector, args, err) < 0)
        return -1;

    AUTO(sample_free) struct sample sample = {0};
    for (bool first = true;; first = false) {
        json_t *answer = inspector_ask(&inspector, "actors", NULL, NULL, err);
        if (answer == NULL)
            return -1;
        AUTO(sample_free) struct sample before = sample;
        sample = sample_new(answer, &before);
        if (output_wants_json(args) || !isatty(STDOUT_FILENO))
            break;

        printf(FRAME_BEGIN);
        print_sample(&sample, !first, rows_on_screen());
        printf(FRAME_END);
        if (output_flush(err) < 0)
            return -1;
        sleep(1);
    }

    if (output_wants_json(args))
        output_json(sample.answer);
    else
        print_sample(&sample, false, SIZE_MAX);
    return 0;
}

const struct command top_command = {
    .name = "top",
    .summary = "Watch the service's busiest actors",
    .description = "On a terminal it redraws each second, until Ctrl-C. Otherwise it prints one\n"
                   "sample. Actors with messages waiting come first, then the most active.\n",
    .flags = (const struct flag *const[]){&debug_socket_flag, &output_flag, NULL},
    .run = run,
};

#include "bench/results.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench/machine.h"
#include "bench/parts.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"

#ifdef __OPTIMIZE__
#define OPTIMISED true
#else
#define OPTIMISED false
#endif

enum {
    FORMAT = 1,
    FILE_LIMIT = 1 << 20,
};

json_t *results_heading(const char *benchmark, const char *scratch)
{
    json_t *hardware = machine_encode(scratch);
    AUTO(mem_free) char *machine = machine_describe(hardware);
    struct timestamp_text now = timestamp_format_seconds((int64_t)time(NULL) * 1000);
    return json_pack("{s:i, s:s, s:s, s:b, s:s, s:s, s:o}", "format", FORMAT, "benchmark",
                     benchmark, "version", BERTH_VERSION, "optimised", OPTIMISED, "date", now.text,
                     "machine", machine, "hardware", hardware);
}

void results_print_json(const json_t *json)
{
    json_dumpf(json, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    putchar('\n');
}

static struct results under_heading(json_t *heading)
{
    json_object_set_new(heading, "items", json_array());
    json_object_set_new(heading, "notes", json_array());
    return (struct results){.json = heading};
}

struct results results_new(const char *benchmark, const char *scratch)
{
    return under_heading(results_heading(benchmark, scratch));
}

static size_t find_row(const struct results *results, const char *id)
{
    size_t i = 0;
    while (i < results->count && !text_equal(results->rows[i].id, id))
        i++;
    return i;
}

static void merge_item(struct results *results, json_t *item)
{
    struct row row;
    if (!row_decode(item, &row))
        bench_fail("this is not a row of results: %s", json_dumps(item, JSON_ENCODE_ANY));
    json_t *items = json_object_get(results->json, "items");
    size_t place = find_row(results, row.id);
    if (place >= results->count) {
        results->rows = mem_resize(results->rows, ++results->count, sizeof row);
        json_array_append_new(items, json_null());
    }
    results->rows[place] = row;
    json_array_set(items, place, item);
}

void results_merge(struct results *results, const json_t *more)
{
    const json_t *items = json_object_get(more, "items");
    for (size_t i = 0; i < json_array_size(items); i++)
        merge_item(results, json_array_get(items, i));

    AUTO(strlist_free) struct strlist known = {0};
    AUTO(strlist_free) struct strlist notes = {0};
    json_get_strlist(results->json, "notes", &known);
    json_get_strlist(more, "notes", &notes);
    for (size_t i = 0; i < notes.count; i++) {
        if (!strlist_has(&known, notes.items[i]))
            strlist_add(&known, notes.items[i]);
    }
    json_object_set_new(results->json, "notes", json_from_strlist(&known));
}

/* Whatever a file holds is shown as it is, so none of it may act on a terminal. */
static bool is_printable(const json_t *json)
{
    AUTO(buf_free) struct buf text = {0};
    json_write(&text, json);
    for (const char *at = buf_text(&text); (at = strchr(at, '\\')) != NULL; at += 2) {
        if (at[1] != '\\' && at[1] != '"')
            return false;
    }
    AUTO(mem_free) char *printable = text_printable(buf_text(&text), TEXT_ONE_LINE);
    return text_equal(printable, buf_text(&text));
}

static json_t *load_file(const char *path)
{
    struct berth_error err = {0};
    AUTO(buf_free) struct buf text = {0};
    if (fd_read_file(AT_FDCWD, path, FILE_LIMIT, &text) < 0)
        bench_fail("read %s: %s", path, strerror(errno));
    json_t *json = json_parse(buf_text(&text), text.length, &err);
    if (json == NULL)
        bench_fail("%s: %s", path, err.message);
    int64_t format = json_get_int(json, "format", 0);
    if (format > FORMAT)
        bench_fail("%s was written by a newer berth-bench; read it with that one", path);
    if (format != FORMAT || !json_is_array(json_object_get(json, "items")) ||
        json_get_text(json, "version") == NULL || json_get_text(json, "date") == NULL ||
        json_get_text(json, "machine") == NULL || !is_printable(json))
        bench_fail("%s does not hold the rows that `berth-bench BENCHMARK --json` prints", path);
    return json;
}

/* The heading is the first file's, and must not pass for that of rows from elsewhere. */
static void note_other_origin(struct results *results, const json_t *file)
{
    static const char *const marks[] = {"version", "machine", "optimised"};
    bool differs = false;
    for (size_t i = 0; i < COUNT(marks); i++) {
        const json_t *ours = json_object_get(results->json, marks[i]);
        const json_t *theirs = json_object_get(file, marks[i]);
        differs |= ours != theirs && !json_equal(ours, theirs);
    }
    if (differs)
        json_array_append_new(
            json_object_get(results->json, "notes"),
            json_sprintf("some rows are from berth %s%s, on %s", json_get_text(file, "version"),
                         json_get_bool(file, "optimised", true) ? "" : ", not optimised",
                         json_get_text(file, "machine")));
}

struct results results_load(char *const *paths)
{
    struct results results = {0};
    for (; *paths != NULL; paths++) {
        AUTO(json_drop) json_t *file = load_file(*paths);
        if (results.json == NULL)
            results = under_heading(json_copy(file));
        results_merge(&results, file);
        note_other_origin(&results, file);
    }
    return results;
}

void results_free(struct results *results)
{
    json_drop(&results->json);
    mem_free(&results->rows);
}

char *results_describe(const struct results *results)
{
    const json_t *json = results->json;
    return mem_format("berth %s, %.10s, on %s.", json_get_text(json, "version"),
                      json_get_text(json, "date"), json_get_text(json, "machine"));
}

void results_notes(const struct results *results, struct strlist *notes)
{
    if (!json_get_bool(results->json, "optimised", true))
        strlist_add(notes, "this build is not optimised, so berth is slower than it should be");
    json_get_strlist(results->json, "notes", notes);
    if (!text_equal(json_get_text(results->json, "benchmark"), "all"))
        return;

    AUTO(strlist_free) struct strlist ids = {0};
    AUTO(strlist_free) struct strlist absent = {0};
    for (const struct part *part = parts; part->run != NULL; part++)
        rows_split(part->rows, &ids);
    for (size_t i = 0; i < ids.count; i++) {
        if (find_row(results, ids.items[i]) == results->count)
            strlist_add(&absent, ids.items[i]);
    }
    AUTO(mem_free) char *list = strlist_join(&absent, ", ");
    if (absent.count > 0)
        strlist_addf(notes, "this run left out %s", list);
}

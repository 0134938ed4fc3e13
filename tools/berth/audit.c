/* berth audit */
#include <fnmatch.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "actors/audit/line.h"
#include "proto/duration.h"
#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"
#include "runtime/base/wall_clock.h"
#include "runtime/http/url.h"
#include "tools/berth/client.h"
#include "tools/berth/commands.h"
#include "tools/berth/output.h"

enum {
    FOLLOW_MS = 200
};

// clang-format off
static const struct flag follow_flag = {"follow", 'f',
    .help = "Go on printing records as they come"};
static const struct flag since_flag = {"since", .value = "WHEN",
    .help = "Only from then on: a duration ago such as 10m, or a UTC time"};
static const struct flag tail_flag = {"tail", .value = "COUNT",
    .help = "Only the last so many"};

/* The filters come first. Each is named for the member that it matches. */
#define FILTER(...) &(const struct flag){__VA_ARGS__, .repeats = true}
static const struct flag *const flags[] = {
    FILTER("kind", .value = "KIND", .help = "Only that kind",
           .choices = "claim egress policy mount"),
    FILTER("verdict", .value = "VERDICT", .help = "Only that verdict",
           .choices = "allow deny wouldDeny fail cut"),
    FILTER("namespace", 'n', .value = "GLOB", .help = "Only that namespace"),
    FILTER("runtime", .value = "GLOB", .help = "Only that AgentRuntime"),
    FILTER("session", .value = "GLOB", .help = "Only that session"),
    FILTER("claim", .value = "GLOB", .help = "Only that claim"),
    FILTER("user", .value = "GLOB", .help = "Only that user"),
    FILTER("host", .value = "GLOB", .help = "Only that host"),
    FILTER("tool", .value = "GLOB", .help = "Only that tool"),
    &since_flag, &tail_flag, &follow_flag, &output_flag, NULL,
};
// clang-format on

struct reading {
    const struct args *args;
    struct client client;
    char *cursor;
    int64_t since_ms;
    size_t tail;
    json_t *held; /* With --tail, the latest records until the log's end is reached. */
    bool as_list; /* One JSON document, and not a line for each. */
    size_t printed;
};

static void reading_free(struct reading *reading)
{
    client_close(&reading->client);
    free(reading->cursor);
    json_decref(reading->held);
}

static int read_flags(struct reading *reading, struct berth_error *err)
{
    const char *since = args_text(reading->args, &since_flag, NULL);
    const char *tail = args_text(reading->args, &tail_flag, NULL);
    int64_t ago_ms;
    if (duration_parse(since, &ago_ms))
        reading->since_ms = wall_clock_ms() - ago_ms;
    else if (since != NULL && !timestamp_parse(since, &reading->since_ms))
        return usage_fail(err,
                          "--since takes a duration such as 10m, or a time such as "
                          "2026-01-02T15:04:05Z, not \"%s\"",
                          since);
    if (tail == NULL)
        return 0;
    if (tail[0] == '\0' || tail[strspn(tail, "0123456789")] != '\0')
        return usage_fail(err, "--tail takes a number of records, not \"%s\"", tail);
    reading->tail = strtoull(tail, NULL, 10);
    reading->held = json_array();
    return 0;
}

static bool passes(const struct strlist *globs, const char *value)
{
    for (size_t i = 0; value != NULL && i < globs->count; i++)
        if (text_equal(globs->items[i], value) || fnmatch(globs->items[i], value, 0) == 0)
            return true;
    return globs->count == 0;
}

/* A gap may have swallowed anything. */
static bool is_wanted(const struct reading *reading, const json_t *record)
{
    int64_t time_ms;
    if (timestamp_parse(json_get_text(record, "time"), &time_ms) && time_ms < reading->since_ms)
        return false;
    for (size_t i = 0; flags[i] != &since_flag; i++)
        if (!passes(args_list(reading->args, flags[i]), json_get_text(record, flags[i]->name)))
            return text_equal(json_get_text(record, "kind"), "gap");
    return true;
}

static bool is_plain_word(const char *text)
{
    if (text == NULL || text[0] == '\0' || strpbrk(text, "\"=\\") != NULL)
        return false;
    for (; *text != '\0'; text++)
        if (*text <= ' ' || *text > '~')
            return false;
    return true;
}

/* A value is quoted unless it is one plain word, so that none can pass for another member. */
static void add_value(struct buf *line, const json_t *value)
{
    if (is_plain_word(json_string_value(value))) {
        buf_add_text(line, json_string_value(value));
        return;
    }
    AUTO(mem_free) char *quoted = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    buf_add_text(line, quoted);
}

static bool needs_no_name(const char *name)
{
    return text_equal(name, "time") || text_equal(name, "kind") || text_equal(name, "verdict") ||
           text_equal(name, "phase");
}

static void print_text(const json_t *record)
{
    AUTO(buf_free) struct buf line = {0};
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)record, name, value) {
        if (text_equal(name, "v"))
            continue;
        if (line.length > 0)
            buf_add_char(&line, ' ');
        if (!needs_no_name(name))
            buf_printf(&line, "%s=", name);
        add_value(&line, value);
    }
    output_line("%s", buf_text(&line));
}

static void print_record(struct reading *reading, const json_t *record)
{
    if (reading->as_list) {
        const char *before = reading->printed == 0 ? "{\"items\": [\n  " : ", ";
        output_text(before, strlen(before));
    }
    if (output_wants_json(reading->args))
        output_json_line(record);
    else
        print_text(record);
    reading->printed++;
}

static int take_record(struct reading *reading, json_t *record, struct berth_error *err)
{
    if (json_get_int(record, "v", 0) > AUDIT_VERSION)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "a newer berth wrote some of the audit log; read it with that one");
    if (!is_wanted(reading, record))
        return 0;
    if (reading->held == NULL) {
        print_record(reading, record);
        return 0;
    }
    json_array_append(reading->held, record);
    if (json_array_size(reading->held) > reading->tail)
        json_array_remove(reading->held, 0);
    return 0;
}

/* Returns 1 if there is more to read now. */
static int read_page(struct reading *reading, struct berth_error *err)
{
    AUTO(buf_free) struct buf path = {0};
    AUTO(json_drop) json_t *page = NULL;
    buf_add_text(&path, "/v1/audit?cursor=");
    url_encode(&path, reading->cursor != NULL ? reading->cursor : "");
    if (client_send(&reading->client, "GET", path.data, NULL, &page, err) < 0)
        return -1;
    mem_set(&reading->cursor, json_get_text(page, "cursor"));
    if (json_get_bool(page, "missed", false))
        output_note("some records were rotated away before they could be read");
    if (json_get_int(page, "damaged", 0) > 0)
        output_note("skipped damaged lines: %" PRId64, json_get_int(page, "damaged", 0));

    const json_t *items = json_object_get(page, "items");
    for (size_t i = 0; i < json_array_size(items); i++)
        if (take_record(reading, json_array_get(items, i), err) < 0)
            return -1;
    return output_flush(err) < 0 ? -1 : json_get_bool(page, "more", false);
}

static int read_to_end(struct reading *reading, struct berth_error *err)
{
    int result;
    while ((result = read_page(reading, err)) > 0)
        continue;
    AUTO(json_drop) json_t *held = mem_take(&reading->held);
    for (size_t i = 0; result == 0 && i < json_array_size(held); i++)
        print_record(reading, json_array_get(held, i));
    return result;
}

/* Until the service ends, or whoever reads our output does. */
static int follow(struct reading *reading, struct berth_error *err)
{
    do {
        if (output_flush(err) < 0)
            return -1;
        if (poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, FOLLOW_MS) > 0)
            return 0;
    } while (read_to_end(reading, err) == 0);
    bool ended =
        berth_error_is(err, BERTH_REASON_UNREACHABLE) || berth_error_is(err, BERTH_REASON_GONE);
    return ended && reading->client.state_dir != NULL ? 0 : -1;
}

static int run(const struct args *args, struct berth_error *err)
{
    bool follows = args_has(args, &follow_flag);
    AUTO(reading_free)
    struct reading reading = {args, .as_list = output_wants_json(args) && !follows};
    if (read_flags(&reading, err) < 0 || client_open(&reading.client, err) < 0 ||
        read_to_end(&reading, err) < 0)
        return -1;
    if (reading.as_list)
        output_line("%s]}", reading.printed == 0 ? "{\"items\": [" : "");
    return follows ? follow(&reading, err) : 0;
}

const struct command audit_command = {
    .name = "audit",
    .summary = "Print what was allowed and refused, and each claim's steps",
    .description = "Prints the audit log, oldest first. A record must pass every filter, and any\n"
                   "one value of a filter that is repeated. With -f, -o json prints a line for\n"
                   "each record. A token sees only its own runtime's.\n",
    .examples = "berth audit --verdict deny --since 1h\n"
                "berth audit -f --tail 0 --host '*.example.com' -o json\n",
    .flags = flags,
    .run = run,
};

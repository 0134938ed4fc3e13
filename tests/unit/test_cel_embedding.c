/* CEL as its callers meet it: limits, inputs, threads, and time zones. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "proto/calendar.h"
#include "proto/cel/zone.h"
#include "runtime/base/random.h"
#include "runtime/io/zoneinfo.h"
#include "tests/support/test.h"

#define TEN "[0,1,2,3,4,5,6,7,8,9]"

/* The expression is `opening` that many times, `middle`, then `closing` that many times. It may
 * use `s`, which is 100,000 a's. */
static const struct limit_case {
    const char *name;
    int count;
    const char *opening, *middle, *closing;
    const char *error; /* NULL if there is a value. */
} limits[] = {
    {"parentheses at the limit", 100, "(", "1", ")", NULL},
    {"parentheses past it", 101, "(", "1", ")", "limit of 100"},
    {"lists at the limit", 100, "[", "1", "]", NULL},
    {"lists past it", 101, "[", "1", "]", "limit of 100"},
    {"calls at the limit", 100, "dyn(", "s", ")", NULL},
    {"maps", 9000, "{1:", "1", "}", "limit of 100"},
    {"fields", 9000, "", "s", ".a", "limit of 100"},
    {"indexes", 9000, "", "s", "[0]", "limit of 100"},
    {"methods", 9000, "", "s", ".trim()", "limit of 100"},
    {"conditionals", 9000, "s?1:", "1", "", "limit of 100"},
    {"a long row is not nesting", 9000, "s==''||", "true", "", NULL},
    {"nor is a long sum", 9000, "size([s])+", "1", "", NULL},
    {"nor are many signs", 9000, "!", "true", "", NULL},
    {"size", 100000, " ", "1", "", "limit of 100000 bytes"},
    {"loops", 12, TEN ".all(x,", "true", ")", "cost limit"},
    {"a limit is not an error to discard", 12, TEN ".all(x,", "true", ")||true", "cost limit"},
    {"a string that doubles", 40, "", "[s]", ".map(x,x+x)", "memory limit"},
    {"a list that doubles", 40, "", "[[1]]", ".map(x,x+x)", "cost limit"},
    {"a result that repeats itself", 40, "", "[s]", ".map(x,[x,x])", "memory limit"},
    {"replacement", 1, "", "s.replace('', s)", "", "memory limit"},
    {"joining", 1, "", "s.split('').join(s)", "", "memory limit"},
    {"overlapping searches", 1, "", "s.lastIndexOf(s.substring(50000))", "", "cost limit"},
    {"a pattern that backtracks", 1, "", "(s.substring(95000) + '!').matches('^(a+)+$') ? 1/0 : 1",
     "", NULL},
    {"a match after backtracking", 1, "",
     "(s.substring(95000) + '!').matches('(a|aa)+$|!') ? 1 : 1/0", "", NULL},
    {"a pattern with many states", 1, "", "s.matches('(a?){200}[bc]')", "", "cost limit"},
};

static struct cel_program *compile(const char *text, struct berth_error *err)
{
    static const char *const variables[] = {"s", "n", NULL};
    return cel_compile(text, strlen(text), &(struct cel_environment){variables, zoneinfo_read},
                       err);
}

static void test_limit(void **state)
{
    const struct limit_case *row = *state;
    AUTO(buf_free) struct buf text = {0};
    for (int i = -row->count; i <= row->count; i++)
        buf_add_text(&text, i < 0 ? row->opening : i == 0 ? row->middle : row->closing);
    char many[100000];
    memset(many, 'a', sizeof many);
    AUTO(json_drop) json_t *bindings = json_pack("{s:s%}", "s", many, sizeof many);

    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(cel_free) struct cel_program *program = compile(buf_text(&text), &err);
    if (program != NULL)
        json_decref(cel_evaluate(program, (struct cel_input){.bindings = bindings}, &err));
    if (row->error == NULL)
        assert_string_equal(err.message != NULL ? err.message : "", "");
    else
        assert_contains(err.message, row->error);
}

static void test_numbers_can_all_be_doubles(void **state UNUSED)
{
    AUTO(cel_free) struct cel_program *program = compile("type(n[0]) == double && n[0] > 1", NULL);
    AUTO(json_drop) json_t *bindings = json_pack("{s:[i]}", "n", 2);
    assert_int_equal(cel_test(program, (struct cel_input){bindings, true}, NULL), 1);
    assert_int_equal(cel_test(program, (struct cel_input){bindings, false}, NULL), 0);
    assert_true(cel_uses(program, "n"));
    assert_false(cel_uses(program, "s"));
}

static void test_a_test_needs_a_bool(void **state UNUSED)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(cel_free) struct cel_program *program = compile("1", NULL);
    assert_int_equal(cel_test(program, (struct cel_input){0}, &err), -1);
    assert_contains(err.message, "must be a bool, not int");
}

/* Returns the program if every answer was right. */
static void *evaluate_often(void *program)
{
    for (int i = 0; i < 200; i++) {
        AUTO(json_drop) json_t *bindings = json_pack("{s:s, s:i}", "s", i % 2 ? "ab" : "c", "n", i);
        if (cel_test(program, (struct cel_input){.bindings = bindings}, NULL) != i % 2)
            return NULL;
    }
    return program;
}

static void test_threads_share_a_program(void **state UNUSED)
{
    AUTO(cel_free)
    struct cel_program *program = compile(
        "['x'].all(x, (s + x).matches('^a.x')) && timestamp(n).getHours('Asia/Tokyo') == 9", NULL);
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, evaluate_often, program), 0);
    for (size_t i = 0; i < COUNT(threads); i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
}

static void test_the_calendar_agrees_with_the_c_library(void **state UNUSED)
{
    for (int64_t days = -720000; days < 2940000; days += 97) {
        struct tm want;
        gmtime_r(&(time_t){days * SECONDS_PER_DAY}, &want);
        struct calendar_date date = calendar_date(days);
        assert_int_equal(date.year, want.tm_year + 1900);
        assert_int_equal(date.month, want.tm_mon + 1);
        assert_int_equal(date.day, want.tm_mday);
        assert_int_equal(calendar_weekday(days), want.tm_wday);
        assert_int_equal(calendar_days(date), days);
    }
}

/* Summer time in the south, of half an hour, that is negative, and that starts before midnight. */
static const struct zone_case {
    const char *name;
} zones[] = {
    {"America/New_York"}, {"Australia/Lord_Howe"}, {"Europe/Dublin"},
    {"America/Nuuk"},     {"Asia/Kolkata"},        {"Etc/GMT+5"},
};

static void test_zone_agrees_with_the_c_library(void **state)
{
    const struct zone_case *row = *state;
    AUTO(arena_free) struct arena arena = {0};
    struct cel_run run = {.read_zone = zoneinfo_read, .arena = &arena};
    struct cel_value zone = cel_zone_named(&run, cel_text_of(row->name));
    assert_int_equal(zone.kind, CEL_PREPARED);
    setenv("TZ", row->name, 1);
    tzset();

    /* Each half hour of a year that only the rule covers, then hours from 1800 to 2200. */
    struct rng rng = {1};
    for (int64_t i = 0; i < 20000; i++) {
        time_t at = i < 17600 ? 4102444800 + i * 1800
                              : -5364662400 + (int64_t)rng_below(&rng, 3500000) * 3600;
        struct tm want;
        localtime_r(&at, &want);
        assert_int_equal(cel_zone_offset(zone.prepared, at), want.tm_gmtoff);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numbers_can_all_be_doubles),
        cmocka_unit_test(test_a_test_needs_a_bool),
        cmocka_unit_test(test_threads_share_a_program),
        cmocka_unit_test(test_the_calendar_agrees_with_the_c_library),
    };
    return run_table(limits, test_limit) + run_table(zones, test_zone_agrees_with_the_c_library) +
           cmocka_run_group_tests(tests, NULL, NULL);
}

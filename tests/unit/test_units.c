/* Quantities and durations. */
#include "proto/duration.h"
#include "proto/quantity.h"
#include "tests/support/test.h"

enum {
    REFUSED = -1
};

static const struct quantity_case {
    const char *text;
    int64_t units, millis;
    const char *formatted;
} quantities[] = {
    {"0", 0, 0, "0"},
    {"2", 2, 2000, "2"},
    {"+2.", 2, 2000, "2"},
    {".5", 1, 500, "1"},
    {"500m", 1, 500, "1"},
    {"1n", 1, 1, "1"},
    {"1.5Gi", 1610612736, 1610612736000, "1536Mi"},
    {"5M", 5000000, 5000000000, "5M"},
    {"1e3", 1000, 1000000, "1k"},
    {"15E-1", 2, 1500, "2"},
    {"1E", 1000000000000000000, REFUSED, "1E"},
    {"7Ei", 7LL << 60, REFUSED, "7Ei"},
    {"8Ei", REFUSED, REFUSED, NULL},
    {"1e99", REFUSED, REFUSED, NULL},
    {"99999999999999999999", REFUSED, REFUSED, NULL},
    {"-1", REFUSED, REFUSED, NULL},
    {"2GB", REFUSED, REFUSED, NULL},
    {"2 Gi", REFUSED, REFUSED, NULL},
    {"1K", REFUSED, REFUSED, NULL},
    {"1,5", REFUSED, REFUSED, NULL},
    {"1e", REFUSED, REFUSED, NULL},
    {"Gi", REFUSED, REFUSED, NULL},
    {".", REFUSED, REFUSED, NULL},
};

static void test_quantity(void **state)
{
    const struct quantity_case *row = *state;
    int64_t value;
    assert_int_equal(quantity_parse(row->text, &value) ? value : REFUSED, row->units);
    assert_int_equal(quantity_parse_millis(row->text, &value) ? value : REFUSED, row->millis);
    if (row->formatted != NULL)
        assert_string_equal(quantity_format(row->units).text, row->formatted);
}

static const struct duration_case {
    const char *text;
    int64_t ms;
    const char *exact, *age;
} durations[] = {
    {"0", 0, "0s", "0s"},
    {"90s", 90000, "1m30s", "1m30s"},
    {"2.5s", 2500, "2s500ms", "2s"},
    {"1h30m5s", 5405000, "1h30m5s", "1h30m"},
    {"1h5s", 3605000, "1h5s", "1h"},
    {"7d", 604800000, "7d", "7d"},
    {"1500µs", 2, "2ms", "0s"},
    {"2562048h", REFUSED, NULL, NULL},
    {"2562047h1h", REFUSED, NULL, NULL},
    {"30", REFUSED, NULL, NULL},
    {"30 m", REFUSED, NULL, NULL},
    {"30min", REFUSED, NULL, NULL},
    {"1m30", REFUSED, NULL, NULL},
    {"-1s", REFUSED, NULL, NULL},
    {"s", REFUSED, NULL, NULL},
};

static void test_duration(void **state)
{
    const struct duration_case *row = *state;
    int64_t ms;
    assert_int_equal(duration_parse(row->text, &ms) ? ms : REFUSED, row->ms);
    if (row->exact != NULL) {
        assert_string_equal(duration_format(row->ms).text, row->exact);
        assert_string_equal(duration_format_age(row->ms).text, row->age);
    }
}

int main(void)
{
    return run_table(quantities, test_quantity) + run_table(durations, test_duration);
}

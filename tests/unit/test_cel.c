/* What CEL expressions give, and why some are refused. */
#include <string.h>

#include "proto/cel/cel.h"
#include "runtime/io/zoneinfo.h"
#include "tests/support/test.h"

#define BINDINGS                                                                                   \
    "{\"n\": 3, \"s\": \"h\u00e9llo\", \"l\": [1, 2, 3], \"m\": {\"a\": 1, \"x-y\": null},"        \
    " \"a.b\": {\"c\": 1}, \"a\": {\"b\": {\"c\": 2}}, \"list\": 5}"

struct row {
    const char *expression; /* Which is also the test's name. */
    const char *want;       /* JSON, or a part of the error. */
};

static const struct row values[] = {
    /* Syntax */
    {"1 + 2 * 3 - 8 / 4 % 3 // seven less two", "5"},
    {"[-9223372036854775808, 0x1F, 7u, .5, 1e2, -0.0,]",
     "[-9223372036854775808,31,7,0.5,100.0,-0.0]"},
    {"[--n, ---n, !!true, - 1, 2 -1]", "[3,-3,true,-1,1]"},
    {"false ? 1 : true ? 2 : 3", "2"},
    {"'\\x41\\101\\u00e9\\U0001F600\\?' + r'\\n' + '''a'\nb'''",
     "\"AA\u00e9\U0001F600?\\\\na'\\nb\""},
    {"[size(b'\\xff\u00ff'), size('\\xff'), size('a\\000b')]", "[3,1,3]"},
    {"[m.`x-y`, {'if': 1}.if]", "[null,1]"},
    /* Names */
    {"[a.b.c, a['b'].c, list, type(l) == type([])]", "[1,2,5,true]"},
    {"[{'b': {'c': 9}}].map(a, [a.b.c, .a.b.c])", "[[9,1]]"},
    {"l.map(x, l.filter(y, y < x).map(x, x * n))", "[[],[3],[3,6]]"},
    {"type(duration('1s')) == google.protobuf.Duration && type(int) == type", "true"},
    /* Logic, and macros */
    {"[1 / 0 > 0 || true, nobody && false, 'text' || true, f(1) || true]",
     "[true,false,true,true]"},
    {"[[0, 1].exists(x, 1 / x == 1), [0, 1].all(x, 1 / x == 2)]", "[true,false]"},
    {"[l.exists_one(x, x > 2), l.exists_one(x, x > 1), [].all(x, false)]", "[true,false,true]"},
    {"[l.map(x, x > 1, x * x), m.filter(k, k != 'a'), has(m.a), has(m.b)]",
     "[[4,9],[\"x-y\"],true,false]"},
    /* Comparison */
    {"[1 == 1u, 1.0 == 1, '1' == 1, -1 < 0u, [1, 2.0, 3u] == l]", "[true,true,false,true,true]"},
    {"[m == {'x-y': null, 'a': 1.0}, m == {'a': 1, 'b': null}]", "[true,false]"},
    {"[2.0 in l, 'a' in m, 1 in m, {1: 5}[1u], l[1.0], 0.0 / 0.0 == 0.0 / 0.0]",
     "[true,true,false,5,2,false]"},
    {"['a' < 'ab', '\\uffff' < '\\U00010000', false < true, 2 >= 2.0]", "[true,true,true,true]"},
    /* Conversions */
    {"[int(-7.9), int('+5'), uint(2.5), double('1e3'), bool('T'), -7 / 2, -7 % 2]",
     "[-7,5,2,1000.0,true,-3,-1]"},
    {"[100000.0, 1e6, 0.1 + 0.2, 0.0001, 1.5e-5, 5e-324, -0.0].map(x, string(x)).join(' ')",
     "\"100000 1e+06 0.30000000000000004 0.0001 1.5e-05 5e-324 -0\""},
    {"[b'hi', 18446744073709551615u, -1.0 / 0.0, int, duration('-1.5s'), timestamp(-1)]",
     "[\"aGk=\",\"18446744073709551615\",\"-Infinity\",\"int\",\"-1.5s\",\"1969-12-31T23:59:"
     "59Z\"]"},
    /* Strings */
    {"[s.indexOf('l'), s.lastIndexOf('l'), s.lastIndexOf('l', 2), s.indexOf('', 5)]", "[2,3,2,5]"},
    {"[s.charAt(1), s.charAt(5), s.substring(2, 4), s.reverse(), s.upperAscii()]",
     "[\"\u00e9\",\"\",\"ll\",\"oll\u00e9h\",\"H\u00e9LLO\"]"},
    {"['a\u00e9'.replace('', '-'), 'aaa'.replace('a', 'b', 2), ''.replace('', 'x')]",
     "[\"-a-\u00e9-\",\"bba\",\"x\"]"},
    {"['a,,'.split(','), 'a,b,c'.split(',', 2), 'ab'.split(''), ''.split(''), ''.split(',')]",
     "[[\"a\",\"\",\"\"],[\"a\",\"b,c\"],[\"a\",\"b\"],[],[\"\"]]"},
    {"strings.quote('\\u3000 a\"\\n\\u200b\\u0085'.trim())", "\"\\\"a\\\\\\\"\\\\n\u200b\\\"\""},
    {"'%s %d%% %.1f %X %b %s'.format([{2: 1e21, 10: b'\\xff\\xfe'}, 5u, 0.25, -255, 5, [null]])",
     "\"{10: \ufffd, 2: 1000000000000000000000} 5% 0.2 -FF 101 [null]\""},
    /* Patterns, where PCRE2 would differ */
    {"['a\\n'.matches('a$'), '\\v'.matches(r'\\s'), '\\n'.matches(r'\\v')]", "[false,false,false]"},
    {"['a\\n'.matches('(?m)^$'), 'a{,2}'.matches('^a{,2}$'), '\\r'.matches('^*.')]",
     "[true,true,true]"},
    {"['\u00c9'.matches('(?i)\u00e9'), '\u03b1'.matches(r'^\\p{Greek}$'), matches('.', r'\\Q.')]",
     "[true,true,true]"},
    {"['-'.matches(r'[\\d-x]'), ':'.matches('[:alpha:]'), 'a'.matches('(?P<n>a)|(?<o>b)')]",
     "[true,true,true]"},
    /* Time */
    {"timestamp('2024-02-28T23:00:00.25-02:00') + duration('24h1ns')",
     "\"2024-03-01T01:00:00.250000001Z\""},
    {"[timestamp('1969-12-31T23:59:59.5Z')].map(t, [int(t), t.getDayOfYear(), t.getDayOfWeek()])",
     "[[-1,364,3]]"},
    {"[duration('1h1.234s')].map(d, [d.getHours(), d.getSeconds(), d.getMilliseconds()])",
     "[[1,3601,234]]"},
    {"['Asia/Kathmandu', '-00:30', 'UTC'].map(z, timestamp(1700000000).getMinutes(z))",
     "[58,43,13]"},
    /* Kubernetes */
    {"[url('HTTPS://u:p@[::1]:80/a b/?k=1&k=%32+&e#f')].map(u, [u.getScheme(), u.getHost(), "
     "u.getHostname(), u.getPort(), u.getEscapedPath(), u.getQuery()])[0]",
     "[\"https\",\"[::1]:80\",\"::1\",\"80\",\"/a%20b/\",{\"k\":[\"1\",\"2 \"],\"e\":[\"\"]}]"},
    {"['https://good@evil/', 'https://a/@b', 'https://a?@b', '/p', 'mailto:a@b', '//h/p']"
     ".map(u, url(u).getHostname())",
     "[\"evil\",\"a\",\"a\",\"\",\"\",\"h\"]"},
    {"['', 'a/b', 'https://a\\\\@b', 'https://a:b', 'https://a b', 'https://%61', 'https://a#f', "
     "'https://[a]', 'https://[1.2.3.4]', '/%zz', '/a\\n'].filter(u, isURL(u))",
     "[]"},
    {"[quantity('1.5Ki').asApproximateFloat(), quantity('10m').asApproximateFloat() == 0.01, "
     "quantity('-1').isLessThan(quantity('1n')), isQuantity('1x')]",
     "[1536.0,true,true,false]"},
    {"[m.?a.orValue(9), m.?b.c.orValue(9), l[?3].hasValue(), optional.none().or(m.?a).value()]",
     "[1,9,false,1]"},
};

static const struct row errors[] = {
    {"", "line 1, column 1: expected a value, not the end"},
    {"'\u00e9' +\n  '\u00e9' )", "line 2, column 7: expected an operator, not \")\""},
    {"n = 1", "did you mean \"==\"?"},
    {"'abc", "no closing quote"},
    {"'\\d'", "column 2: bad escape"},
    {"'\\ud800'", "bad escape"},
    {"b'\\u0041'", "bad escape"},
    {"'\xff'", "not UTF-8"},
    {"9223372036854775808", "out of range"},
    {"1e999", "out of range"},
    {"while", "reserved word"},
    {"size(1,)", "expected a value"},
    {"has(n)", "has takes a field"},
    {"l.all(x.y, true)", "simple name"},
    {"true && m.b", "column 11: no such key: \"b\""},
    {"1 + 2 + 3u", "column 7: no such overload: int + uint"},
    {"n.contains('a')", "no such overload: int.contains(string)"},
    {"n ? 1 : 2", "expected bool, not int"},
    {"!!n", "no such overload"},
    {"l[3]", "index out of range: 3"},
    {"l[0.5]", "no such key"},
    {"has(n.a)", "has needs a map"},
    {"{1: 1, 1u: 2}", "repeated key: 1"},
    {"{1.0: 1}", "cannot be of type double"},
    {"{1: 2}", "JSON cannot hold"},
    {"9223372036854775807 + 1", "int overflow"},
    {"-9223372036854775808 / -1", "int overflow"},
    {"18446744073709551615u * 18446744073709551615u", "uint overflow"},
    {"0u - 1u", "uint overflow"},
    {"n % 0", "modulus by zero"},
    {"double('NaN') > 1", "NaN has no order"},
    {"[1, 0].exists_one(x, 1 / x == 1)", "division by zero"},
    {"int(' 1')", "cannot convert"},
    {"int('1\\000')", "cannot convert"},
    {"uint('-1')", "cannot convert"},
    {"s.substring(6)", "index out of range"},
    {"'%d'.format(['a'])", "cannot write this string"},
    {"timestamp('2023-02-29T00:00:00Z')", "not a timestamp"},
    {"timestamp('2023-02-28T00:00:0001:00')", "not a timestamp"},
    {"timestamp(0) + timestamp(0)", "no such overload"},
    {"duration('1d')", "not a duration"},
    {"duration('2562048h')", "out of range"},
    {"timestamp(0).getHours('Europe/../UTC')", "unknown time zone"},
    {"s.matches(r'(a)\\1')", "back references"},
    {"s.matches('(?=a)')", "lookahead"},
    {"s.matches('a++')", "nothing to repeat"},
    {"s.matches('(*ACCEPT)')", "nothing to repeat"},
    {"s.matches('a{1001}')", "past 1000"},
    {"s.matches('[b-a]')", "bad pattern"},
};

/* Each of these compiles if the variables are not known. */
static const struct row refusals[] = {
    {"true || bdy.path", "line 1, column 9: unknown variable \"bdy\"; did you mean \"body\"?"},
    {"body.all(x, true) && x", "unknown variable \"x\""},
    {"body.startswith('a')", "unknown function \"startswith\"; did you mean \"startsWith\"?"},
    {"body.startsWith()", "no method startsWith with 0 arguments"},
    {"body.all(true)", "write all as"},
    {"body.matches('(')", "missing )"},
    {"body.t > duration('1d')", "not a duration"},
    {"timestamp(body.t).getHours('Mars/Olympus')", "unknown time zone"},
};

static json_t *evaluate(const char *text, struct berth_error *err)
{
    AUTO(json_drop) json_t *bindings = json_parse(BINDINGS, strlen(BINDINGS), NULL);
    AUTO(cel_free)
    struct cel_program *program =
        cel_compile(text, strlen(text), &(struct cel_environment){.read_zone = zoneinfo_read}, err);
    return program != NULL ? cel_evaluate(program, (struct cel_input){.bindings = bindings}, err)
                           : NULL;
}

static void test_value(void **state)
{
    const struct row *row = *state;
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(json_drop) json_t *value = evaluate(row->expression, &err);
    if (value == NULL)
        fail_msg("%s", err.message);
    AUTO(buf_free) struct buf got = {0};
    json_write(&got, value);
    assert_string_equal(got.data, row->want);
}

static void test_error(void **state)
{
    const struct row *row = *state;
    AUTO(berth_error_clear) struct berth_error err = {0};
    assert_null(evaluate(row->expression, &err));
    assert_contains(err.message, row->want);
}

static void test_refusal(void **state)
{
    const struct row *row = *state;
    size_t length = strlen(row->expression);
    struct cel_environment environment = {.read_zone = zoneinfo_read};
    AUTO(cel_free)
    struct cel_program *loose = cel_compile(row->expression, length, &environment, NULL);
    assert_non_null(loose);

    AUTO(berth_error_clear) struct berth_error err = {0};
    environment.variables = (const char *const[]){"body", NULL};
    assert_null(cel_compile(row->expression, length, &environment, &err));
    assert_contains(err.message, row->want);
}

int main(void)
{
    return run_table(values, test_value) + run_table(errors, test_error) +
           run_table(refusals, test_refusal);
}

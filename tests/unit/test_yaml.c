#include <string.h>

#include "proto/limits.h"
#include "proto/yaml/read.h"
#include "proto/yaml/write.h"
#include "runtime/base/random.h"
#include "tests/support/test.h"

#define TEXT(literal) literal, sizeof(literal) - 1

/* The documents as compact JSON, with ' for " and a space after each; or the refusal. */
static char *read_all(const char *bytes, size_t length)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(yaml_documents_free) struct yaml_documents documents = {0};
    if (yaml_read("f", bytes, length, &documents, &err) < 0)
        return mem_strdup(err.message);
    AUTO(buf_free) struct buf out = {0};
    for (size_t i = 0; i < documents.count; i++) {
        json_write(&out, documents.items[i].value);
        buf_add_char(&out, ' ');
    }
    for (size_t i = 0; i < out.length; i++) {
        if (out.data[i] == '"')
            out.data[i] = '\'';
    }
    return mem_strdup(buf_text(&out));
}

struct read_case {
    const char *name;
    const char *bytes;
    size_t length;
    const char *want;
};

static const struct read_case accepted[] = {
    {"nothing", TEXT(""), ""},
    {"empty documents", TEXT("# a\n---\n---\na: 1 # b\n...\n---\n~\n---\nb: 2\n---"),
     "{'a':1} {'b':2} "},
    {"CRLF and a BOM", TEXT("\xef\xbb\xbf---\r\na: |\r\n  x\r\n  z\r\n"), "{'a':'x\\nz\\n'} "},
    {"UTF-16LE", TEXT("\xff\xfeq\0:\0 \0\xe9\0\r\0\n\0"), "{'q':'é'} "},
    {"UTF-16BE", TEXT("\xfe\xff\0q\0:\0 \0\xe9"), "{'q':'é'} "},
    {"booleans and nulls", TEXT("[yes, No, on, OFF, y, tRue, ~, Null, '', 'yes']"),
     "[true,false,true,false,true,'tRue',null,null,'','yes'] "},
    {"integers", TEXT("[0, -7, +7, 0755, 0o17, 0x1F, 0b11, 1_000, 0x, 0b2, -]"),
     "[0,-7,7,493,15,31,3,1000,'0x','0b2','-'] "},
    {"reals", TEXT("[.5, 1e3, 08, 1.2.3, 1e, 1e999, inf, .]"),
     "[0.5,1000.0,8.0,'1.2.3','1e','1e999','inf','.'] "},
    {"times stay text", TEXT("- 2026-01-02\n- 12:30\n- 2Gi"), "['2026-01-02','12:30','2Gi'] "},
    {"tags", TEXT("[!!str 1, !!int '2', ! true]"), "['1',2,'true'] "},
    {"keys that are not strings", TEXT("{1: a, on: b}"), "{'1':'a','true':'b'} "},
    {"anchors", TEXT("a: &x [1]\nb: *x\nc: &x 2\nd: *x"), "{'a':[1],'b':[1],'c':2,'d':2} "},
    {"a merge yields to own keys", TEXT("- &x {a: 1, b: 1}\n- {b: 2, <<: *x}\n- {<<: *x, b: 3}"),
     "[{'a':1,'b':1},{'b':2,'a':1},{'b':3,'a':1}] "},
    {"the first merge wins", TEXT("<<: [{a: 1}, {a: 2, b: 2}]"), "{'a':1,'b':2} "},
    {"a quoted merge key", TEXT("'<<': 1"), "{'<<':1} "},
    {"JSON with tabs", TEXT("\t{\n\t\"a\":\t\"\\/\\ud83d\\ude00}\"\n}\n\t"), "{'a':'/😀}'} "},
    {"JSON objects in a row", TEXT("\xef\xbb\xbf{\"a\":1}{\"b\":{}}\r\n{\"c\":3,}"),
     "{'a':1} {'b':{}} {'c':3} "},
    {"JSON between markers", TEXT("{\"a\":1}\n---\n{\"b\":2} # c"), "{'a':1} {'b':2} "},
};

static void test_accepted(void **state)
{
    const struct read_case *row = *state;
    AUTO(mem_free) char *got = read_all(row->bytes, row->length);
    assert_string_equal(got, row->want);
}

static const struct read_case refused[] = {
    {"a repeated key", TEXT("a: 1\nb: 2\na: 3"), "f:3: the key \"a\" is repeated"},
    {"a repeated JSON key", TEXT("{\"a\":1}\n{\"b\":1,\n\t\"b\":2}"), "f:3: the key \"b\""},
    {"cut-off JSON", TEXT("{\"a\":1}\n{\"b\":[1,\n2"), "flow sequence from line 2"},
    {"a tab", TEXT("a:\n\tb: 1"), "f:2: bad YAML: indent with spaces"},
    {"a no-break space", TEXT("a:\xc2\xa0x\nb: 1"), "f:1: bad YAML: this line has a no-break"},
    {"a Markdown fence", TEXT("```yaml\na: 1\n```"), "f:1: bad YAML: remove the Markdown"},
    {"a comment in JSON", TEXT("{\n  // a\n  \"b\": 1}"), "f:2: bad YAML: a comment begins with #"},
    {"bad indentation", TEXT("a:\n  b: 1\n c: 2"), "f:3: bad YAML at column 2"},
    {"Latin-1", TEXT("a: 1\nb: caf\xe9\nc: 1"), "f:2: invalid trailing UTF-8 octet; save"},
    {"NUL", TEXT("a: \"\\0\""), "f:1: a string may not hold U+0000"},
    {"infinity", TEXT("a: -.inf"), "f:1: -.inf is not a finite number"},
    {"an unknown tag", TEXT("a: !Ref b"), "with the tag \"!Ref\""},
    {"a template", TEXT("a: {{ b }}"), "f:1: a key must be text"},
    {"an alias in its anchor", TEXT("&a [*a]"), "f:1: no anchor \"a\""},
    {"another document's anchor", TEXT("&a 1\n---\n*a"), "f:3: no anchor \"a\""},
    {"a merge of text", TEXT("<<: a"), "f:1: << takes a mapping"},
};

static void test_refused(void **state)
{
    const struct read_case *row = *state;
    AUTO(mem_free) char *got = read_all(row->bytes, row->length);
    assert_contains(got, row->want);
}

static void assert_reads(const struct buf *text, const char *want)
{
    AUTO(mem_free) char *got = read_all(text->data, text->length);
    assert_contains(got, want);
}

static void add_nested(struct buf *text, int levels, const char *middle)
{
    for (int i = 0; i < levels; i++)
        buf_add_char(text, '[');
    buf_add_text(text, middle);
    for (int i = 0; i < levels; i++)
        buf_add_char(text, ']');
}

static void test_nesting_is_bounded(void **state UNUSED)
{
    AUTO(buf_free) struct buf text = {0};
    add_nested(&text, JSON_NESTING_LIMIT, "7");
    assert_reads(&text, "[7]");
    buf_truncate(&text, 0);
    add_nested(&text, JSON_NESTING_LIMIT + 1, "");
    assert_reads(&text, "limit of 100 levels");

    buf_truncate(&text, 0);
    buf_add_text(&text, "{\"a\":");
    add_nested(&text, 1000000, "");
    buf_add_text(&text, "}");
    assert_reads(&text, "limit of 100 levels");

    buf_truncate(&text, 0);
    buf_add_text(&text, "- &a ");
    add_nested(&text, 50, "");
    buf_add_text(&text, "\n- ");
    add_nested(&text, 50, "*a");
    assert_reads(&text, "f:2: nesting is past the limit of 100 levels");
}

static void test_expansion_is_bounded(void **state UNUSED)
{
    AUTO(buf_free) struct buf text = {0};
    buf_add_text(&text, "- &a0 {}\n");
    for (int i = 0; i < 40; i++)
        buf_printf(&text, "- &a%d {<<: *a%d, k%d: [*a%d, *a%d]}\n", i + 1, i, i, i, i);
    assert_reads(&text, "aliases expand the file past the limit of 16 MiB");

    buf_truncate(&text, 0);
    memset(buf_reserve(&text, LIMIT_RESOURCE_FILE + 1), '#', LIMIT_RESOURCE_FILE + 1);
    buf_commit(&text, LIMIT_RESOURCE_FILE + 1);
    assert_reads(&text, "the file is past the limit of 16 MiB");
}

static void test_an_alias_is_a_copy(void **state UNUSED)
{
    AUTO(json_drop) json_t *documents = yaml_read_trusted("[&a {}, *a]");
    json_t *list = json_array_get(documents, 0);
    json_set_text(json_array_get(list, 0), "added", "later");
    assert_int_equal(json_object_size(json_array_get(list, 1)), 0);
}

static const struct line_case {
    const char *name, *text, *pointer;
    size_t line;
} lines[] = {
    {"a later document", "a: 1\n---\n---\n\na: 1", "", 5},
    {"a key, not its value", "a: 1\nb:\n  c: 1", "/b", 2},
    {"an item", "a:\r\n- 1\r\n- b: 1\r\n  c: 1", "/a/1/c", 4},
    {"a missing member", "a: 1\nb:\n  c: 1", "/b/d/e", 2},
    {"through an alias", "a: &x\n  b: 1\nc: *x", "/c/b", 2},
    {"through a merge", "a: &x\n  b: 1\nc:\n  <<: [*x]", "/c/b", 2},
    {"an escaped key", "a: 1\nb/~c: 1", "/b~1~0c", 2},
    {"a later JSON object", "{\"a\":1}\n\n{\n\t\"a\": 1,\n\t\"b\": 2}", "/b", 5},
};

static void test_line(void **state)
{
    const struct line_case *row = *state;
    AUTO(yaml_documents_free) struct yaml_documents documents = {0};
    assert_int_equal(yaml_read("f", row->text, strlen(row->text), &documents, NULL), 0);
    assert_int_equal(yaml_line(&documents.items[documents.count - 1], row->pointer), row->line);
}

static void test_any_string_is_written_as_itself(void **state UNUSED)
{
    static const char *const pieces[] = {
        "1", "0x", ".", "e", "-", " ",    "\n", "\t",   "#",    ":",        "no", "~",  "<<",  "'",
        "[", "*",  "!", "|", "_", "\x1b", "é",  "null", ".inf", "\xc2\x9b", "\\", "\"", "---",
    };
    struct rng rng = {1};
    for (int round = 0; round < 3000; round++) {
        AUTO(buf_free) struct buf text = {0};
        for (uint32_t count = rng_below(&rng, 4); count > 0; count--)
            buf_add_text(&text, pieces[rng_below(&rng, COUNT(pieces))]);
        AUTO(json_drop) json_t *value = json_pack("{s:[s]}", buf_text(&text), buf_text(&text));
        AUTO(buf_free) struct buf written = {0};
        yaml_write(&written, value);
        AUTO(json_drop) json_t *again = yaml_read_trusted(written.data);
        if (!json_equal(value, json_array_get(again, 0)) || strpbrk(written.data, "\x1b\x9b"))
            fail_msg("wrote %s", written.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nesting_is_bounded),
        cmocka_unit_test(test_expansion_is_bounded),
        cmocka_unit_test(test_an_alias_is_a_copy),
        cmocka_unit_test(test_any_string_is_written_as_itself),
    };
    return run_table(accepted, test_accepted) + run_table(refused, test_refused) +
           run_table(lines, test_line) + cmocka_run_group_tests(tests, NULL, NULL);
}

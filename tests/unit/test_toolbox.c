#include "proto/mcp/toolbox.h"

#include <string.h>

#include "tests/support/test.h"

/* Adds a tool for each word of `names`. */
static void add_named(struct toolbox *toolbox, const struct listed_sandbox *sandbox,
                      const struct listed_handler *handler, const char *names)
{
    AUTO(json_drop) json_t *tools = json_array();
    AUTO(mem_free) char *words = mem_strdup(names);
    for (char *rest = words, *name; (name = strsep(&rest, " ")) != NULL;)
        json_array_append_new(
            tools, json_pack("{s:s, s:{s:s}}", "name", name, "inputSchema", "type", "object"));
    toolbox_add(toolbox, sandbox, handler, tools);
}

static void assert_offers(const struct toolbox *toolbox, const char *want)
{
    AUTO(json_drop) json_t *result = toolbox_to_json(toolbox);
    AUTO(strlist_free) struct strlist names = {0};
    const json_t *tools = json_object_get(result, "tools");
    for (size_t i = 0; i < json_array_size(tools); i++)
        strlist_add(&names, json_get_text(json_array_get(tools, i), "name"));
    AUTO(mem_free) char *got = strlist_join(&names, " ");
    assert_string_equal(got, want);
}

static const struct filter_case {
    const char *name;
    const char *allowed, *blocked;
    const char *want;
} filter_cases[] = {
    {"no filter", NULL, NULL, "a b c"}, {"an allowlist", "b", NULL, "b"},
    {"a blocklist", NULL, "b", "a c"},  {"an allowlist decides alone", "b", "b", "b"},
    {"names are exact", "B", NULL, ""},
};

static void test_filter(void **state)
{
    const struct filter_case *row = *state;
    struct listed_sandbox sandbox = {.name = "box"};
    struct listed_handler handler = {.name = "tools"};
    if (row->allowed != NULL)
        strlist_add(&handler.allowlist, row->allowed);
    if (row->blocked != NULL)
        strlist_add(&handler.blocklist, row->blocked);

    AUTO(toolbox_free) struct toolbox toolbox = {0};
    add_named(&toolbox, &sandbox, &handler, "a b c");
    assert_offers(&toolbox, row->want);
    strlist_free(&handler.allowlist);
    strlist_free(&handler.blocklist);
}

static const struct clash_case {
    const char *name;
    const char *first, *second;
    const char *want;
    const char *note;
} clash_cases[] = {
    {"the later tool is renamed", "a b", "b c", "a b two_b c", "b is offered as two_b"},
    {"both names are taken", "a two_a", "a", "a two_a", "a is left out"},
};

static void test_clash(void **state)
{
    const struct clash_case *row = *state;
    struct listed_sandbox one = {.name = "one"}, two = {.name = "two"};
    struct listed_handler handler = {.name = "tools"};
    AUTO(toolbox_free) struct toolbox toolbox = {0};
    add_named(&toolbox, &one, &handler, row->first);
    add_named(&toolbox, &two, &handler, row->second);

    assert_offers(&toolbox, row->want);
    assert_ptr_equal(toolbox_find(&toolbox, "a")->sandbox, &one);
    assert_int_equal(toolbox.notes.count, 1);
    assert_contains(toolbox.notes.items[0], row->note);
}

static const struct flaw_case {
    const char *name;
    const char *tools;
    const char *note;
} flaw_cases[] = {
    {"no object", "[7]", "its name"},
    {"an empty name", "[{\"name\":\"\",\"inputSchema\":{\"type\":\"object\"}}]", "its name"},
    {"no schema", "[{\"name\":\"a\"}]", "its inputSchema"},
    {"a description that is no text",
     "[{\"name\":\"a\",\"description\":1,\"inputSchema\":{\"type\":\"object\"}}]",
     "its description"},
};

static void test_flaw(void **state)
{
    const struct flaw_case *row = *state;
    struct listed_sandbox sandbox = {.name = "box"};
    struct listed_handler handler = {.name = "tools"};
    AUTO(json_drop) json_t *tools = json_parse(row->tools, strlen(row->tools), NULL);
    AUTO(toolbox_free) struct toolbox toolbox = {0};
    toolbox_add(&toolbox, &sandbox, &handler, tools);

    assert_offers(&toolbox, "");
    assert_int_equal(toolbox.notes.count, 1);
    assert_contains(toolbox.notes.items[0], row->note);
}

int main(void)
{
    return run_table(filter_cases, test_filter) + run_table(clash_cases, test_clash) +
           run_table(flaw_cases, test_flaw);
}

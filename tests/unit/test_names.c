#include "proto/names.h"
#include "tests/support/test.h"

#define SIXTY_FOUR "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
static const char too_long[] = SIXTY_FOUR SIXTY_FOUR SIXTY_FOUR SIXTY_FOUR;

static bool is_within_workspace(const char *path)
{
    return path_is_within(path, "/workspace");
}

static const struct name_case {
    const char *name;
    bool (*check)(const char *);
    const char *passes[4], *fails[12];
} names[] = {
    {"labels", name_is_dns_label, {"a", "0", "a-b"}, {"", "A", "-a", "a-", "a.b", SIXTY_FOUR}},
    {"subdomains",
     name_is_dns_subdomain,
     {"a", "a.b-c.d", SIXTY_FOUR},
     {"", ".", "..", "a.", "a..b", "a.-b", "a/b", too_long}},
    {"environment names", name_is_env, {"A", "_", "a_1"}, {"", "1A", "A=B", "A B", "A-B"}},
    {"relative paths",
     path_is_safe_relative,
     {"a", "a b/é", ".a/..b", "..."},
     {"", ".", "..", "/a", "a/", "a//b", "a/../b", "a/.", "a\nb", "\xff", too_long}},
    {"absolute paths", path_is_safe_absolute, {"/a", "/a/b"}, {"", "a", "/", "//a", "/a/.."}},
    {"containment", is_within_workspace, {"/workspace", "/workspace/a"}, {"/workspace2", "/work"}},
    {"reserved folders",
     path_is_reserved,
     {"sandboxes", "Sessions/a", ".berth/a"},
     {"results", "a/sessions", "sandboxes2", "sand"}},
};

static void test_names(void **state)
{
    const struct name_case *row = *state;
    for (size_t i = 0; i < COUNT(row->passes) && row->passes[i] != NULL; i++) {
        if (!row->check(row->passes[i]))
            fail_msg("refused \"%s\"", row->passes[i]);
    }
    for (size_t i = 0; i < COUNT(row->fails) && row->fails[i] != NULL; i++) {
        if (row->check(row->fails[i]))
            fail_msg("accepted \"%s\"", row->fails[i]);
    }
}

int main(void)
{
    return run_table(names, test_names);
}

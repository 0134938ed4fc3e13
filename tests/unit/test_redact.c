#include <string.h>

#include "proto/codegen/redact.h"
#include "tests/support/test.h"

/* Made up, and put together from parts so that no scanner takes this file for a leak. */
#define X20 "0123456789ABCDEFGHIJ"
#define X40 X20 "abcdefghijklmnopqrst"
#define GITHUB                                                                                     \
    "ghp"                                                                                          \
    "_" X40
#define BEGIN                                                                                      \
    "-----BEGIN RSA PRIVATE"                                                                       \
    " KEY-----"
#define END                                                                                        \
    "-----END RSA PRIVATE"                                                                         \
    " KEY-----"
#define KEY BEGIN "\n" X40 "+/" X20 "\n" X40 "\nAB==\n" END
#define KEY_MARK "[REDACTED:private-key]"

static const struct redact_case {
    const char *name, *text, *want; /* NULL: unchanged. */
} redact_cases[] = {
    {"AWS", "id=AKIA" X20 ";", "id=[REDACTED:aws-access-key];"},
    {"a name that starts like AWS's", "ASIAPacificRegionManagerFactory", NULL},
    {"GitHub", GITHUB, "[REDACTED:github-token]"},
    {"Google", "AIza" X40, "[REDACTED:google-api-key]"},
    {"Anthropic", "'sk-ant-api03-" X40 "'", "'[REDACTED:anthropic-key]'"},
    {"OpenAI", "sk-" X40 " sk-proj-" X40, "[REDACTED:openai-key] [REDACTED:openai-key]"},
    {"Slack",
     "xoxb"
     "-12-34-" X20,
     "[REDACTED:slack-token]"},
    {"too short", "ghp_abc sk-learn", NULL},
    {"inside a word", "task-" X40, NULL},
    {"after an escape", "\\n" GITHUB, "\\n[REDACTED:github-token]"},
    {"in colour", "\033[01;31m\033[K" GITHUB "\033[m",
     "\033[01;31m\033[K[REDACTED:github-token]\033[m"},
    {"JWT", "Bearer eyJ" X20 ".eyJ" X20 ".a-b_c.", "Bearer [REDACTED:jwt]."},
    {"Base64 JSON alone", "eyJ" X40, NULL},
    {"a URL's password", "https://me:hunter2@example.test/",
     "https://me:[REDACTED:url-password]@example.test/"},
    {"a URL's port", "http://example.test:80/a@b", NULL},
    {"a URL's template", "db://%s:%s@host db://u:${PASS}@host", NULL},
    {"a key keeps its lines", "a\n" KEY "\nb",
     "a\n" KEY_MARK "\n" KEY_MARK "\n" KEY_MARK "\n" KEY_MARK "\n" KEY_MARK "\nb"},
    {"a key in JSON", "\"" BEGIN "\\n" X40 "\\n" END "\\n\"", "\"" KEY_MARK "\\n\""},
    {"a short key", BEGIN "\n" X20 "\n" END, KEY_MARK "\n" KEY_MARK "\n" KEY_MARK},
    {"a key with no end", BEGIN "\n" X40 "\nexit: 1", KEY_MARK "\n" KEY_MARK "\nexit: 1"},
    {"code that names the markers", "if (a == \"" BEGIN "\" && b == \"" END "\")", NULL},
    {"a certificate", "-----BEGIN CERTIFICATE-----\n" X40 "\n-----END CERTIFICATE-----", NULL},
};

static void test_redact(void **state)
{
    const struct redact_case *row = *state;
    AUTO(buf_free) struct buf out = {0};
    redact_add(&out, row->text, strlen(row->text), 0, strlen(row->text));
    assert_string_equal(buf_text(&out), row->want != NULL ? row->want : row->text);
}

static void test_no_cut_bares_a_secret(UNUSED void **state)
{
    static const char text[] = ". " GITHUB " .\n" KEY "\n.";
    for (size_t from = 0; from < sizeof(text); from++) {
        for (size_t to = from; to < sizeof(text); to++) {
            AUTO(buf_free) struct buf out = {0};
            redact_add(&out, text, sizeof(text) - 1, from, to);
            assert_null(strpbrk(buf_text(&out), "0123456789+/=_BFGH"));
        }
    }
}

static const struct overwrite_case {
    const char *name, *before, *after, *want;
} overwrite_cases[] = {
    {"the mark for the secret", "t=" GITHUB, "T=[REDACTED:github-token]", "github-token"},
    {"one of two", GITHUB " " GITHUB, GITHUB " [REDACTED:github-token]", "github-token"},
    {"the secret is kept", GITHUB, GITHUB " [REDACTED:github-token]", NULL},
    {"the secret is removed", GITHUB, "[REDACTED:jwt]", NULL},
    {"there was no secret", "[REDACTED:jwt]", "[REDACTED:jwt] too", NULL},
};

static void test_overwrite(void **state)
{
    const struct overwrite_case *row = *state;
    AUTO(buf_free) struct buf before = {0};
    buf_add_text(&before, row->before);
    const char *kind = redact_overwritten(&before, row->after);
    assert_string_equal(kind != NULL ? kind : "", row->want != NULL ? row->want : "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_no_cut_bares_a_secret)};
    return run_table(redact_cases, test_redact) + run_table(overwrite_cases, test_overwrite) +
           cmocka_run_group_tests(tests, NULL, NULL);
}

/* Any command line, a word to a line. What is accepted keeps to the command's table. */
#include <assert.h>
#include <string.h>

#include "runtime/base/text.h"
#include "tests/fuzz/fuzz.h"
#include "tools/berth/args.h"

static const struct flag once = {"once", 'o', .value = "V", .choices = "json yaml"};
static const struct flag many = {"many", .value = "V", .repeats = true};
static const struct flag toggle = {"toggle", .letter = 't'};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(mem_free) char *text = mem_strndup((const char *)data, size);
    AUTO(strlist_free) struct strlist words = {0};
    for (char *rest = text; rest != NULL;)
        strlist_add(&words, strsep(&rest, "\n"));

    const struct command command = {
        .name = "fuzz",
        .synopsis = "OPERAND...",
        .flags = (const struct flag *const[]){&once, &many, &toggle, NULL},
        .min_operands = 1,
        .max_operands = 3,
        .wraps_command = size % 2 == 0,
    };
    AUTO(args_free) struct args args = {0};
    if (args_parse(&command, words.items, &args, NULL) < 0 || args.wants_help)
        return 0;

    const char *choice = args_text(&args, &once, "json");
    assert(text_equal(choice, "json") || text_equal(choice, "yaml"));
    assert(args_list(&args, &toggle)->count <= 1);
    assert(!strlist_has(args_list(&args, &many), ""));
    assert(args.operands.count >= 1 && args.operands.count <= 3);
    return 0;
}

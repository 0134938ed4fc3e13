#include "tools/berth/commands.h"

#include "proto/nearest.h"
#include "runtime/base/text.h"

#define COMMAND_ADDRESS(name) &name##_command,

const struct command *const commands[] = {COMMANDS(COMMAND_ADDRESS) NULL};

const struct command *commands_find(const char *name, struct berth_error *err)
{
    for (size_t i = 0; commands[i] != NULL; i++)
        if (text_equal(commands[i]->name, name))
            return commands[i];

    AUTO(strlist_free) struct strlist names = {0};
    for (size_t i = 0; commands[i] != NULL; i++)
        strlist_add(&names, commands[i]->name);
    AUTO(mem_free) char *hint = nearest_hint(name, &names);
    if (name[0] == '-')
        usage_fail(err, "the command comes first: berth COMMAND [FLAGS]; see `berth help`");
    else
        usage_fail(err, "unknown command \"%s\"; %s", name, hint);
    return NULL;
}

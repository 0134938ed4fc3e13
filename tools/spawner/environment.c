#include "tools/spawner/environment.h"

#include <string.h>

/* `name` ends at its first "=". Returns the count if it is not there. */
static size_t find(const struct strlist *variables, const char *name)
{
    size_t length = strcspn(name, "=") + 1;
    size_t i = 0;
    while (i < variables->count && strncmp(variables->items[i], name, length) != 0)
        i++;
    return i;
}

static void set(struct strlist *variables, const char *variable)
{
    AUTO(mem_free) char *whole = mem_format("%s%s", variable, strchr(variable, '=') ? "" : "=");
    size_t i = find(variables, whole);
    if (i < variables->count)
        mem_set(&variables->items[i], whole);
    else
        strlist_add(variables, whole);
}

struct strlist environment_make(const struct spawn_job *job, const char *const *more)
{
    struct strlist variables = {0};
    set(&variables, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    set(&variables, "HOME=/tmp");
    set(&variables, "LANG=C.UTF-8");
    set(&variables, "USER=" SANDBOX_USER);
    set(&variables, "LOGNAME=" SANDBOX_USER);
    set(&variables, "SHELL=/bin/sh"); /* Without it, each bash looks up its user. */
    for (; more != NULL && *more != NULL; more++)
        set(&variables, *more);
    for (size_t i = 0; i < job->env.count; i++)
        set(&variables, job->env.items[i]);
    return variables;
}

const char *environment_home(const struct strlist *variables)
{
    return variables->items[find(variables, "HOME=")] + strlen("HOME=");
}

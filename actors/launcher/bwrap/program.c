#include "actors/launcher/bwrap/program.h"

#include <stdlib.h>
#include <unistd.h>

#include "proto/reasons.h"

struct program {
    const char *name, *package, *variable;
    const char *usual[3];
};

static const char *find(const struct program *program, struct berth_error *err)
{
    const char *chosen = getenv(program->variable);
    if (chosen != NULL && chosen[0] != '\0') {
        if (chosen[0] == '/' && access(chosen, X_OK) == 0)
            return chosen;
        berth_fail(err, BERTH_REASON_LAUNCH_FAILED,
                   "%s is missing: $%s is %s, which is not the absolute path of a program; correct "
                   "or unset it, and install the package %s",
                   program->name, program->variable, chosen, program->package);
        return NULL;
    }

    for (size_t i = 0; i < COUNT(program->usual); i++) {
        if (access(program->usual[i], X_OK) == 0)
            return program->usual[i];
    }
    berth_fail(err, BERTH_REASON_LAUNCH_FAILED,
               "%s is missing from /usr/local/bin, /usr/bin and /bin; install the package %s, or "
               "give its path to `berth serve` in $%s",
               program->name, program->package, program->variable);
    return NULL;
}

const char *bwrap_find(struct berth_error *err)
{
    static const struct program bwrap = {"bwrap",
                                         "bubblewrap",
                                         BWRAP_VARIABLE,
                                         {"/usr/local/bin/bwrap", "/usr/bin/bwrap", "/bin/bwrap"}};
    return find(&bwrap, err);
}

const char *runsc_find(struct berth_error *err)
{
    static const struct program runsc = {
        "runsc", "runsc", RUNSC_VARIABLE, {"/usr/local/bin/runsc", "/usr/bin/runsc", "/bin/runsc"}};
    return find(&runsc, err);
}

#include "actors/launcher/bwrap/program.h"

#include <stdlib.h>
#include <unistd.h>

#include "proto/reasons.h"

const char *bwrap_find(struct berth_error *err)
{
    const char *chosen = getenv(BWRAP_VARIABLE);
    if (chosen != NULL && chosen[0] != '\0') {
        if (chosen[0] == '/' && access(chosen, X_OK) == 0)
            return chosen;
        berth_fail(err, BERTH_REASON_LAUNCH_FAILED,
                   "bwrap is missing: $" BWRAP_VARIABLE " is %s, which is not the absolute path of "
                   "a program; correct or unset it, and install the package bubblewrap",
                   chosen);
        return NULL;
    }

    static const char *const usual[] = {"/usr/local/bin/bwrap", "/usr/bin/bwrap", "/bin/bwrap"};
    for (size_t i = 0; i < COUNT(usual); i++) {
        if (access(usual[i], X_OK) == 0)
            return usual[i];
    }
    berth_fail(err, BERTH_REASON_LAUNCH_FAILED,
               "bwrap is missing from /usr/local/bin, /usr/bin and /bin; install the package "
               "bubblewrap, or give its path to `berth serve` in $" BWRAP_VARIABLE);
    return NULL;
}

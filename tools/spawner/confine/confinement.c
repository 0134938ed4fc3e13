#include "tools/spawner/confine/confinement.h"

#include <stdlib.h>

#include "runtime/base/fd.h"

void confinement_release(void *state)
{
    struct confinement *confinement = state;
    buf_free(&confinement->filter);
    fd_close(&confinement->stage.root_map);
    free(confinement);
}

struct confinement *confinement_prepare(enum filter_kind kind, struct berth_error *err)
{
    struct confinement *confinement = mem_zalloc(sizeof *confinement);
    confinement->stage = stage_prepare();
    if (filter_compile(kind, &confinement->filter, err) < 0)
        confinement_release(mem_take(&confinement));
    return confinement;
}

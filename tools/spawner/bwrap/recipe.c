/* The recipe of the `bwrap` launcher. */
#include <stdlib.h>
#include <string.h>

#include "tools/spawner/bwrap/bwrap.h"

struct state {
    struct confinement *confinement;
    struct templates templates;
    const struct root_template *root; /* For the job that is starting, or NULL. */
};

static void *prepare(struct berth_error *err)
{
    struct confinement *confinement = confinement_prepare(FILTER_USUAL, err);
    if (confinement == NULL)
        return NULL;
    struct state *state = mem_zalloc(sizeof *state);
    state->confinement = confinement;
    return state;
}

static void expect(void *context, const struct spawn_job *job, const struct places *places)
{
    struct state *state = context;
    state->root = templates_choose(&state->templates, job, places);
}

static void forget(void *context)
{
    struct state *state = context;
    templates_free(&state->templates);
    state->root = NULL;
}

static void release(void *context)
{
    struct state *state = context;
    forget(state);
    confinement_release(state->confinement);
    free(state);
}

/* As options, the variables cannot act on bwrap itself, as LD_PRELOAD would. */
static int furnish(struct view *view, const struct launch *launch, const struct strlist *variables,
                   struct strlist *args, UNUSED struct berth_error *err)
{
    OPTIONS_ADD(&view->options, "--disable-userns");
    for (size_t i = 0; i < variables->count; i++) {
        const char *variable = variables->items[i];
        size_t length = strcspn(variable, "=");
        AUTO(mem_free) char *name = mem_strndup(variable, length);
        OPTIONS_ADD(&view->options, "--setenv", name, variable + length + 1);
    }
    launch_add_init_args(launch, args);
    return 0;
}

static int exec(const void *context, const struct launch *launch, struct berth_error *err)
{
    const struct state *state = context;
    return bwrap_exec(state->confinement, state->root, launch, furnish, err);
}

const struct recipe bwrap_recipe = {
    .name = "bwrap",
    .hides_cgroup = true,
    .prepare = prepare,
    .release = release,
    .expect = expect,
    .forget = forget,
    .exec = exec,
    .parse_record = bwrap_parse_record,
    .explain = bwrap_explain,
    .tidy = git_tidy,
};

/* The tools that a model is offered, and where a call to each one goes. */
#pragma once

#include "proto/api/listing.h"
#include "runtime/base/map.h"

struct tool_route {
    const struct listed_sandbox *sandbox;
    const struct listed_handler *handler;
    json_t *tool; /* As its server defines it, under its own name. */
};

/* The zero value is empty. */
struct toolbox {
    struct map routes;    /* By the name that is offered. */
    struct strlist notes; /* For the user: what was renamed or left out, and why. */
};

/* Adds those of a server's `tools` that its handler allows. A name belongs to the first tool that
 * has it, so no later server can take it over; another is offered as SANDBOX_NAME. `sandbox` and
 * `handler` must outlast the toolbox. */
void toolbox_add(struct toolbox *toolbox, const struct listed_sandbox *sandbox,
                 const struct listed_handler *handler, const json_t *tools);
const struct tool_route *toolbox_find(const struct toolbox *toolbox, const char *name);
/* The result of tools/list. */
json_t *toolbox_to_json(const struct toolbox *toolbox);
void toolbox_free(struct toolbox *toolbox);

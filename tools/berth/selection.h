/* The resources that a command line names, in kubectl's forms: KIND[,KIND]... [NAME]...,
 * KIND/NAME..., or -f PATH. */
#pragma once

#include "proto/resource/kind.h"
#include "tools/berth/client.h"
#include "tools/berth/command.h"

#define SELECTION_KIND_WORDS                                                                       \
    "all claims classes clusterclasses connections hosts policies registries runtimes workspaces"

extern const struct flag resource_namespace_flag, all_namespaces_flag;

struct selector {
    enum kind kind;
    char *namespace; /* NULL for all of them, and for a kind that has none. */
    char *name;      /* NULL for all of the kind. */
};

struct selection {
    struct selector *items;
    size_t count;
};

/* Fills a zeroed selection, which the caller frees whether or not this succeeds. */
int selection_parse(const struct args *args, struct selection *out, struct berth_error *err);
void selection_free(struct selection *selection);

/* Its route on the service. The caller frees it. */
char *selector_path(const struct selector *selector);
/* A new array of the resources that it names. One that is named and missing is NotFound. */
json_t *selection_fetch(const struct selection *selection, struct berth_error *err);
/* Says on stderr that nothing was found. */
void selection_note_empty(const struct selection *selection);

/* sandboxclass.berth.dev/NAME. The caller frees it. */
char *resource_label(const char *kind, const char *name);

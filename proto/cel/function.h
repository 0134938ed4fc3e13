/* The functions that expressions call. A library is a table of overloads. */
#pragma once

#include "proto/cel/run.h"
#include "proto/cel/tree.h"

enum {
    CEL_MOST_ARGUMENTS = 4 /* With the receiver. */
};

struct cel_call {
    struct cel_run *run;
    const struct cel_value *args; /* The receiver first. They fit the signature. */
    size_t count;
    int variant;
    const void *prepared;
};

struct cel_function {
    const char *name;
    /* A letter for each argument's type, as in value.c, or * for any. A dot follows a receiver. */
    const char *signature;
    struct cel_value (*call)(const struct cel_call *call);
    int variant; /* For overloads that share their code. */
    /* Unless this is set, a call is charged for reading all of its strings and bytes. */
    bool skims;
    /* Optional: compiles the last argument, a string. Gives CEL_PREPARED or an error; or, while
     * compiling, null for what only evaluation can decide. */
    struct cel_value (*prepare)(struct cel_run *run, struct cel_text text);
};

/* Each ends in a row of zeros. The overloads of a name are together, in one library. */
extern const struct cel_function cel_standard_functions[], cel_string_functions[],
    cel_time_functions[], cel_regex_functions[], cel_kubernetes_functions[];

/* The first overload of that name, or NULL. */
const struct cel_function *cel_find_function(const char *name, size_t *overload_count);
void cel_list_functions(struct strlist *names);

/* The overload that fits a call and its arguments, or NULL. Without `args`, any types fit. */
const struct cel_function *cel_find_overload(const struct cel_node *node,
                                             const struct cel_value *args);
struct cel_value cel_dispatch(struct cel_run *run, const struct cel_node *node,
                              const struct cel_value *args);

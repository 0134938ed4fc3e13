/* The Common Expression Language, without protocol buffers or a type checker, with the strings
 * extension and Kubernetes' URL and quantity functions.
 *
 * An expression is compiled once. The program never changes, so threads may share it. */
#pragma once

#include "runtime/base/json.h"

enum {
    CEL_SOURCE_LIMIT = 100000,   /* Bytes of an expression. */
    CEL_COST_LIMIT = 2000000,    /* Steps of one evaluation: an operation, or 64 bytes of text. */
    CEL_MEMORY_LIMIT = 64 << 20, /* Bytes that one evaluation builds. */
};

struct cel_environment {
    /* The variables that there will be, ending in NULL. Compiling then refuses any other name, an
     * unknown function, and a bad literal pattern, time or zone. If it is NULL, each of those is
     * an error only when evaluation reaches it. */
    const char *const *variables;
    /* Appends the TZif file of a named time zone: zoneinfo_read. A literal name is read when
     * compiling, any other when evaluating. If it is NULL, naming a zone fails when evaluating. */
    bool (*read_zone)(const char *name, struct buf *out);
};

struct cel_program;

/* Refuses as BadRequest, with "line 1, column 7: MESSAGE". Keeps none of its arguments. */
struct cel_program *cel_compile(const char *text, size_t length,
                                const struct cel_environment *environment, struct berth_error *err);
/* For AUTO(cel_free). Skips NULL, and leaves it. */
void cel_free(struct cel_program **program);

/* Whether the expression names this one of its environment's variables. */
bool cel_uses(const struct cel_program *program, const char *variable);

struct cel_input {
    const json_t *bindings;   /* An object, or NULL. It is read in place, and never changed. */
    bool numbers_are_doubles; /* Otherwise a JSON integer is an int. */
};

/* An evaluation fails as TooLarge past a limit, and otherwise as BadRequest.
 *
 * Returns a new reference, whose strings may hold U+0000. What JSON lacks becomes a string: bytes
 * in Base64, "NaN", "Infinity", a uint past int's range, a time, a duration, a type's name. */
json_t *cel_evaluate(const struct cel_program *program, struct cel_input input,
                     struct berth_error *err);
/* Returns 1 for true, 0 for false, and -1 for an error or a value of another type. */
int cel_test(const struct cel_program *program, struct cel_input input, struct berth_error *err);

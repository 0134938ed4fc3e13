/* Checks values against the structural schemas of Kubernetes, as its API server does under strict
 * field validation. It knows the keywords that crds/ uses, and a test keeps crds/ to those. */
#pragma once

#include "proto/cel/cel.h"
#include "proto/schema/location.h"
#include "runtime/base/json.h"
#include "runtime/base/map.h"

struct schema_checker {
    struct refusal refusal;
    struct map patterns, rules; /* Those compiled so far. They start empty. */
};

/* Checks `value`, drops its null members and fills in its defaults. Stops at the first fault.
 * The value counts as new, so rules that use oldSelf are skipped. */
int schema_apply(struct schema_checker *checker, const json_t *schema, json_t *value);
void schema_checker_free(struct schema_checker *checker);

/* Compiles a rule of x-kubernetes-validations. */
struct cel_program *schema_compile_rule(const char *rule, struct berth_error *err);

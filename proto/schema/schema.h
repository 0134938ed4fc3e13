/* Checks values against the structural schemas of Kubernetes, as its API server does under strict
 * field validation. It knows the keywords that crds/ uses, and a test keeps crds/ to those. */
#pragma once

#include "proto/schema/location.h"
#include "runtime/base/json.h"
#include "runtime/base/map.h"

struct schema_checker {
    /* Whether a rule of x-kubernetes-validations holds. `self` has passed all the other checks. */
    bool (*rule_holds)(const char *rule, const json_t *self);
    struct refusal refusal;
    struct map patterns; /* Those compiled so far. Starts empty. */
};

/* Checks `value`, drops its null members and fills in its defaults. Stops at the first fault. */
int schema_apply(struct schema_checker *checker, const json_t *schema, json_t *value);
void schema_checker_free(struct schema_checker *checker);

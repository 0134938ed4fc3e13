/* The CEL rules in crds/, each with a twin in C, which stands in for the API server's evaluator. */
#pragma once

#include "runtime/base/json.h"

bool rule_has_twin(const char *rule);
/* `self` fits its schema and has its defaults. A rule without a twin never holds. */
bool rule_holds(const char *rule, const json_t *self);

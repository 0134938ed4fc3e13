/* Writes JSON values as YAML. */
#pragma once

#include "runtime/base/json.h"

/* Appends one document that reads back as `value`. Control characters are escaped. */
void yaml_write(struct buf *out, const json_t *value);

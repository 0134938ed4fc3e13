/* Explains why libyaml stopped. For this folder alone. */
#pragma once

#include <yaml.h>

#include "proto/yaml/read.h"

/* Fails as BadRequest, and sets *line to the line that is at fault. */
int syntax_fail(const yaml_parser_t *parser, struct yaml_source source, size_t *line,
                struct berth_error *err);

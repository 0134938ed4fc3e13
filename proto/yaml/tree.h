/* Builds JSON values from libyaml's events, within the limits. For this folder alone. */
#pragma once

#include <yaml.h>

#include "proto/yaml/read.h"
#include "runtime/base/map.h"

enum tree_form {
    TREE_PLAIN,
    TREE_WITH_LINES /* The root, and each member and item, is a pair: [LINE, VALUE]. */
};

struct tree_reader {
    yaml_parser_t parser;
    yaml_event_t event; /* The current one. */
    struct yaml_source source;
    enum tree_form form;
    size_t line;        /* Of the current event, or of the error. */
    size_t allowance;   /* How many more bytes aliases may stand for. */
    struct map anchors; /* Of the current document. */
};

void tree_reader_init(struct tree_reader *reader, struct yaml_source source, enum tree_form form,
                      size_t allowance);
void tree_reader_free(struct tree_reader *reader);

/* Gives the next document as a new reference, or NULL after the last. */
int tree_read(struct tree_reader *reader, json_t **out, struct berth_error *err);

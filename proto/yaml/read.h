/* Reads YAML and JSON as kubectl does, and finds the line that a value came from. */
#pragma once

#include "runtime/base/json.h"

/* A run of text that holds documents. */
struct yaml_source {
    const char *bytes;
    size_t length;
    size_t first_line; /* From 1. */
};

struct yaml_document {
    json_t *value; /* Aliases are expanded: no part of it is shared. */
    struct yaml_source source;
    size_t index; /* Among the documents of its source. */
};

struct yaml_documents {
    struct yaml_document *items;
    size_t count;
};

/* Appends each document that is not empty; they borrow `bytes`. The text is UTF-8, or UTF-16 with
 * a byte order mark. A refusal is BadRequest or TooLarge, and begins "NAME:LINE: ". */
int yaml_read(const char *name, const char *bytes, size_t length, struct yaml_documents *out,
              struct berth_error *err);
void yaml_documents_free(struct yaml_documents *documents);

/* The line of the value at a JSON Pointer, or of the nearest one above it that is there. This
 * reads the source again, so that positions cost nothing until there is an error to report. */
size_t yaml_line(const struct yaml_document *document, const char *pointer);

/* A new array of the documents in a text that is compiled in, and so known to be good. */
json_t *yaml_read_trusted(const char *text);

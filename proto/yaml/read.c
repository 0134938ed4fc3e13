#include "proto/yaml/read.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "proto/limits.h"
#include "proto/yaml/tree.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Takes `value`. */
static void add_document(struct yaml_documents *documents, json_t *value, struct yaml_source source,
                         size_t index)
{
    size_t count = documents->count++;
    if ((count & (count - 1)) == 0) /* The capacity is the next power of two. */
        documents->items = mem_resize(documents->items, 2 * count + 1, sizeof *documents->items);
    documents->items[count] = (struct yaml_document){value, source, index};
}

static int read_yaml(const char *name, struct yaml_source source, size_t *allowance,
                     struct yaml_documents *out, struct berth_error *err)
{
    AUTO(tree_reader_free) struct tree_reader reader;
    tree_reader_init(&reader, source, TREE_PLAIN, *allowance);
    for (size_t index = 0;; index++) {
        json_t *value;
        if (tree_read(&reader, &value, err) < 0)
            return berth_fail_context(err, "%s:%zu", name, reader.line);
        if (value == NULL)
            break;
        if (!json_is_null(value))
            add_document(out, value, source, index);
    }
    *allowance = reader.allowance;
    return 0;
}

static void advance(struct yaml_source *source, size_t length)
{
    for (size_t i = 0; i < length; i++)
        source->first_line += source->bytes[i] == '\n';
    source->bytes += length;
    source->length -= length;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static size_t skip_blanks(struct yaml_source source, size_t at)
{
    while (at < source.length && is_blank(source.bytes[at]))
        at++;
    return at;
}

static bool opens_json_object(struct yaml_source source, size_t at)
{
    if (at == source.length || source.bytes[at] != '{')
        return false;
    at = skip_blanks(source, at + 1);
    return at < source.length && source.bytes[at] == '"';
}

/* The length of the JSON object that `source` begins with, if only another one or the end follows
 * it. Otherwise 0. */
static size_t json_object_length(struct yaml_source source)
{
    size_t at = skip_blanks(source, 0);
    if (!opens_json_object(source, at))
        return 0;
    bool quoted = false;
    for (size_t depth = 0; at < source.length; at++) {
        char c = source.bytes[at];
        if (c == '"') {
            quoted = !quoted;
        } else if (quoted) {
            at += c == '\\';
        } else if (c == '{') {
            depth++;
        } else if (c == '}' && --depth == 0) {
            size_t next = skip_blanks(source, at + 1);
            return next == source.length || opens_json_object(source, next) ? next : 0;
        }
    }
    return 0;
}

int yaml_read(const char *name, const char *bytes, size_t length, struct yaml_documents *out,
              struct berth_error *err)
{
    if (length > LIMIT_RESOURCE_FILE)
        return berth_fail(err, BERTH_REASON_TOO_LARGE, "%s:1: the file is past the limit of %d MiB",
                          name, LIMIT_RESOURCE_FILE >> 20);
    size_t allowance = LIMIT_RESOURCE_FILE - length;
    struct yaml_source rest = {length > 0 ? bytes : "", length, 1};
    if (length >= 3 && memcmp(bytes, BYTE_ORDER_MARK, 3) == 0)
        advance(&rest, 3);

    /* YAML lacks two things that JSON files have: objects in a row, and surrogate pairs. */
    for (size_t taken; (taken = json_object_length(rest)) > 0; advance(&rest, taken)) {
        struct yaml_source object = {rest.bytes, taken, rest.first_line};
        advance(&object, skip_blanks(object, 0));
        json_t *value = json_parse(object.bytes, object.length, NULL);
        if (value != NULL)
            add_document(out, value, object, 0);
        else if (read_yaml(name, object, &allowance, out, err) < 0)
            return -1;
    }
    return read_yaml(name, rest, &allowance, out, err);
}

void yaml_documents_free(struct yaml_documents *documents)
{
    for (size_t i = 0; i < documents->count; i++)
        json_decref(documents->items[i].value);
    free(documents->items);
    *documents = (struct yaml_documents){0};
}

/* The member or item of `parent` that the next step of *pointer names. Moves past that step. */
static const json_t *follow(const json_t *parent, const char **pointer)
{
    AUTO(buf_free) struct buf key = {0};
    const char *at = *pointer + 1;
    for (; *at != '\0' && *at != '/'; at++) {
        if (at[0] == '~' && at[1] != '\0')
            buf_add_text(&key, *++at == '1' ? "/" : "~");
        else
            buf_add_char(&key, *at);
    }
    *pointer = at;
    if (json_is_array(parent))
        return json_array_get(parent, strtoul(buf_text(&key), NULL, 10));
    return json_object_get(parent, buf_text(&key));
}

size_t yaml_line(const struct yaml_document *document, const char *pointer)
{
    AUTO(tree_reader_free) struct tree_reader reader;
    tree_reader_init(&reader, document->source, TREE_WITH_LINES, LIMIT_RESOURCE_FILE);
    AUTO(json_drop) json_t *root = NULL;
    for (size_t i = 0; i <= document->index; i++) {
        json_drop(&root);
        if (tree_read(&reader, &root, NULL) < 0)
            return document->source.first_line;
    }
    const json_t *pair = root;
    while (*pointer == '/') {
        const json_t *child = follow(json_array_get(pair, 1), &pointer);
        if (child == NULL)
            break;
        pair = child;
    }
    return (size_t)json_integer_value(json_array_get(pair, 0));
}

json_t *yaml_read_trusted(const char *text)
{
    AUTO(yaml_documents_free) struct yaml_documents documents = {0};
    int result = yaml_read("", text, strlen(text), &documents, NULL);
    assert(result == 0);
    json_t *values = json_array();
    for (size_t i = 0; i < documents.count; i++)
        json_array_append(values, documents.items[i].value);
    return values;
}

#include "proto/yaml/tree.h"

#include <stdlib.h>
#include <string.h>

#include "proto/excerpt.h"
#include "proto/limits.h"
#include "proto/yaml/scalar.h"
#include "proto/yaml/syntax.h"
#include "runtime/base/text.h"

enum {
    NODE_OVERHEAD = 8 /* The bytes of indentation and punctuation that a value is taken to need. */
};

/* A value and its measure. An alias shares its anchor's value until the document is whole, so
 * that one which would expand past a limit is refused before anything is copied. */
struct node {
    json_t *value;
    size_t size; /* In bytes, if it were written out. */
    int height;  /* 0 for a scalar. */
};

static void node_free(struct node *node)
{
    json_drop(&node->value);
}

static void node_count_child(struct node *parent, const struct node *child)
{
    parent->size += child->size;
    if (parent->height <= child->height)
        parent->height = child->height + 1;
}

static void anchor_free(struct node *anchor)
{
    if (anchor != NULL)
        node_free(anchor);
    free(anchor);
}

static void forget_anchors(struct tree_reader *reader)
{
    map_each(entry, &reader->anchors)
        anchor_free(entry->value);
    map_free(&reader->anchors);
}

static void remember_anchor(struct tree_reader *reader, const char *name, const struct node *node)
{
    struct node *anchor = mem_zalloc(sizeof *anchor);
    *anchor = *node;
    json_incref(anchor->value);
    anchor_free(map_get(&reader->anchors, name));
    map_put(&reader->anchors, name, anchor);
}

static int fail_nesting(struct berth_error *err)
{
    return berth_fail(err, BERTH_REASON_BAD_REQUEST, "nesting is past the limit of %d levels",
                      JSON_NESTING_LIMIT);
}

static int next_event(struct tree_reader *reader, struct berth_error *err)
{
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event)) {
        reader->line = reader->source.first_line + reader->event.start_mark.line;
        return 0;
    }
    return syntax_fail(&reader->parser, reader->source, &reader->line, err);
}

/* A new reference to `value`, in the reader's form. */
static json_t *placed(const struct tree_reader *reader, json_t *value, size_t line)
{
    if (reader->form == TREE_PLAIN)
        return json_incref(value);
    return json_pack("[I, O]", (json_int_t)line, value);
}

static int read_node(struct tree_reader *reader, int depth, struct node *out,
                     struct berth_error *err);

static int read_alias(struct tree_reader *reader, int depth, struct node *out,
                      struct berth_error *err)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    const struct node *anchor = map_get(&reader->anchors, name);
    if (anchor == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "no anchor %s is complete above this alias, in this document",
                          excerpt(name).text);
    if (depth + anchor->height > JSON_NESTING_LIMIT)
        return fail_nesting(err);
    if (anchor->size > reader->allowance)
        return berth_fail(err, BERTH_REASON_TOO_LARGE,
                          "aliases expand the file past the limit of %d MiB",
                          LIMIT_RESOURCE_FILE >> 20);
    reader->allowance -= anchor->size;
    *out = *anchor;
    json_incref(out->value);
    return 0;
}

static int read_scalar(struct tree_reader *reader, struct node *out, struct berth_error *err)
{
    const yaml_event_t *event = &reader->event;
    const char *text = (const char *)event->data.scalar.value;
    const char *tag = (const char *)event->data.scalar.tag;
    if (strlen(text) != event->data.scalar.length)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "a string may not hold U+0000");
    if (tag == NULL && event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        tag = YAML_STR_TAG;
    out->size = NODE_OVERHEAD + event->data.scalar.length;
    out->value = scalar_resolve(text, tag, err);
    return out->value != NULL ? 0 : -1;
}

static int read_sequence(struct tree_reader *reader, int depth, struct node *out,
                         struct berth_error *err)
{
    *out = (struct node){json_array(), NODE_OVERHEAD, 1};
    while (next_event(reader, err) == 0) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return 0;
        size_t line = reader->line;
        AUTO(node_free) struct node item = {0};
        if (read_node(reader, depth + 1, &item, err) < 0)
            return -1;
        node_count_child(out, &item);
        json_array_append_new(out->value, placed(reader, item.value, line));
    }
    return -1;
}

/* `<<: *base` or `<<: [*first, *second]`. What a mapping has already stays. */
static int merge(const struct tree_reader *reader, json_t *into, json_t *from,
                 struct berth_error *err)
{
    size_t count = json_is_array(from) ? json_array_size(from) : 1;
    for (size_t i = 0; i < count; i++) {
        json_t *base = json_is_array(from) ? json_array_get(from, i) : from;
        if (base != from && reader->form == TREE_WITH_LINES)
            base = json_array_get(base, 1);
        if (json_object_update_missing(into, base) < 0)
            return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                              "<< takes a mapping, or a list of mappings");
    }
    return 0;
}

/* Reads a key and its value into `mapping`, or for a merge key into `inherited`. */
static int read_member(struct tree_reader *reader, int depth, struct node *mapping,
                       json_t *inherited, struct berth_error *err)
{
    size_t line = reader->line;
    const yaml_event_t *event = &reader->event;
    bool merges = event->type == YAML_SCALAR_EVENT && event->data.scalar.plain_implicit &&
                  text_equal((const char *)event->data.scalar.value, "<<");
    AUTO(node_free) struct node key = {0};
    if (read_node(reader, depth + 1, &key, err) < 0)
        return -1;
    AUTO(mem_free) char *name = scalar_as_key(key.value);
    if (name == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "a key must be text; put quotes around a value such as {{ this }}");
    if (json_object_get(mapping->value, name) != NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "the key %s is repeated; remove one, or put --- between two resources",
                          excerpt(name).text);

    AUTO(node_free) struct node member = {0};
    if (next_event(reader, err) < 0 || read_node(reader, depth + 1, &member, err) < 0)
        return -1;
    node_count_child(mapping, &key);
    node_count_child(mapping, &member);
    if (merges)
        return merge(reader, inherited, member.value, err);
    return json_object_set_new_nocheck(mapping->value, name, placed(reader, member.value, line));
}

static int read_mapping(struct tree_reader *reader, int depth, struct node *out,
                        struct berth_error *err)
{
    *out = (struct node){json_object(), NODE_OVERHEAD, 1};
    AUTO(json_drop) json_t *inherited = json_object();
    while (next_event(reader, err) == 0) {
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            return json_object_update_missing(out->value, inherited);
        if (read_member(reader, depth, out, inherited, err) < 0)
            return -1;
    }
    return -1;
}

/* Reads the node that begins at the current event, inside `depth` collections. */
static int read_node(struct tree_reader *reader, int depth, struct node *out,
                     struct berth_error *err)
{
    const yaml_event_t *event = &reader->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader, depth, out, err);

    AUTO(mem_free) char *anchor = NULL;
    int result;
    if (event->type == YAML_SCALAR_EVENT) {
        anchor = mem_strdup((const char *)event->data.scalar.anchor);
        result = read_scalar(reader, out, err);
    } else if (depth == JSON_NESTING_LIMIT) {
        result = fail_nesting(err);
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        anchor = mem_strdup((const char *)event->data.sequence_start.anchor);
        result = read_sequence(reader, depth, out, err);
    } else {
        anchor = mem_strdup((const char *)event->data.mapping_start.anchor);
        result = read_mapping(reader, depth, out, err);
    }
    if (result == 0 && anchor != NULL)
        remember_anchor(reader, anchor, out);
    return result;
}

int tree_read(struct tree_reader *reader, json_t **out, struct berth_error *err)
{
    *out = NULL;
    forget_anchors(reader);
    do {
        if (next_event(reader, err) < 0)
            return -1;
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return 0;
    } while (reader->event.type != YAML_DOCUMENT_START_EVENT);

    if (next_event(reader, err) < 0)
        return -1;
    size_t line = reader->line;
    size_t allowance = reader->allowance;
    AUTO(node_free) struct node root = {0};
    if (read_node(reader, 0, &root, err) < 0)
        return -1;
    bool must_expand = reader->allowance < allowance && reader->form == TREE_PLAIN;
    *out = must_expand ? json_deep_copy(root.value) : placed(reader, root.value, line);
    return 0;
}

void tree_reader_init(struct tree_reader *reader, struct yaml_source source, enum tree_form form,
                      size_t allowance)
{
    *reader = (struct tree_reader){.source = source, .form = form, .allowance = allowance};
    if (!yaml_parser_initialize(&reader->parser))
        abort();
    yaml_parser_set_input_string(&reader->parser, (const unsigned char *)source.bytes,
                                 source.length);
}

void tree_reader_free(struct tree_reader *reader)
{
    forget_anchors(reader);
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
}

#include "tools/berth/resource_output.h"

#include <ctype.h>

#include "proto/duration.h"
#include "proto/resource/crd.h"
#include "proto/resource/jsonpath.h"
#include "proto/yaml/write.h"
#include "runtime/base/text.h"
#include "runtime/base/timestamp.h"
#include "runtime/base/wall_clock.h"
#include "tools/berth/output.h"
#include "tools/berth/selection.h"

static const char *metadata_text(const json_t *resource, const char *key)
{
    const char *text = json_get_text(json_object_get(resource, "metadata"), key);
    return text != NULL ? text : "";
}

static char *label_of(const json_t *resource)
{
    return resource_label(json_get_text(resource, "kind"), metadata_text(resource, "name"));
}

static void print_yaml(const json_t *value)
{
    AUTO(buf_free) struct buf text = {0};
    yaml_write(&text, value);
    output_text(text.data, text.length);
}

void resources_print(const json_t *resources, const char *format, bool as_list)
{
    if (text_equal(format, "json")) {
        AUTO(json_drop) json_t *list = json_pack("{s:O}", "items", resources);
        output_json(as_list ? list : json_array_get(resources, 0));
    } else if (text_equal(format, "yaml")) {
        AUTO(json_drop)
        json_t *list =
            json_pack("{s:s, s:s, s:O}", "apiVersion", "v1", "kind", "List", "items", resources);
        print_yaml(as_list ? list : json_array_get(resources, 0));
    } else {
        for (size_t i = 0; i < json_array_size(resources); i++) {
            AUTO(mem_free) char *label = label_of(json_array_get(resources, i));
            output_line("%s", label);
        }
    }
}

char *resource_age(const char *time)
{
    int64_t then_ms;
    if (!timestamp_parse(time, &then_ms))
        return mem_strdup("");
    return mem_strdup(duration_format_age(wall_clock_ms() - then_ms).text);
}

static bool is_shown(const json_t *column, struct table_style style)
{
    return style.wide || json_get_int(column, "priority", 0) == 0;
}

static void add_header(struct table *table, const json_t *columns, struct table_style style)
{
    AUTO(buf_free) struct buf titles = {0};
    buf_add_text(&titles, style.namespaces ? "NAMESPACE\tNAME" : "NAME");
    for (size_t i = 0; i < json_array_size(columns); i++) {
        if (is_shown(json_array_get(columns, i), style))
            buf_printf(&titles, "\t%s", json_get_text(json_array_get(columns, i), "name"));
    }
    for (size_t i = 0; i < titles.length; i++)
        titles.data[i] = (char)toupper((unsigned char)titles.data[i]);
    table_header(table, titles.data);
}

static void add_cell(struct table *table, const json_t *column, const json_t *resource)
{
    AUTO(strlist_free) struct strlist values = {0};
    jsonpath_select(resource, json_get_text(column, "jsonPath"), &values);
    AUTO(mem_free) char *text = strlist_join(&values, ",");
    AUTO(mem_free)
    char *age = text_equal(json_get_text(column, "type"), "date") ? resource_age(text) : NULL;
    table_cell(table, "%s", age != NULL ? age : text);
}

static void add_row(struct table *table, const json_t *columns, const json_t *resource,
                    struct table_style style)
{
    if (style.namespaces)
        table_cell(table, "%s", metadata_text(resource, "namespace"));
    AUTO(mem_free) char *label = label_of(resource);
    table_cell(table, "%s", style.labels ? label : metadata_text(resource, "name"));
    for (size_t i = 0; i < json_array_size(columns); i++) {
        if (is_shown(json_array_get(columns, i), style))
            add_cell(table, json_array_get(columns, i), resource);
    }
}

static void print_table(enum kind kind, const json_t *resources, struct table_style style)
{
    AUTO(json_drop) json_t *crd = crd_load(kind);
    AUTO(table_free) struct table table = {0};
    style.namespaces &= kind_info(kind)->namespaced;
    add_header(&table, crd_columns(crd), style);
    for (size_t i = 0; i < json_array_size(resources); i++)
        add_row(&table, crd_columns(crd), json_array_get(resources, i), style);
    table_print(&table);
}

void resources_print_tables(const json_t *resources, struct table_style style)
{
    bool first = true;
    for (enum kind kind = 0; kind < KIND_VISIBLE_COUNT; kind++) {
        AUTO(json_drop) json_t *alike = json_array();
        for (size_t i = 0; i < json_array_size(resources); i++) {
            json_t *resource = json_array_get(resources, i);
            if (text_equal(json_get_text(resource, "kind"), kind_info(kind)->name))
                json_array_append(alike, resource);
        }
        if (json_array_size(alike) == 0)
            continue;
        if (!first)
            output_text("\n", 1);
        first = false;
        print_table(kind, alike, style);
    }
}

#include "proto/browser/parcels.h"

#include <stdlib.h>

#include "proto/browser/places.h"
#include "runtime/base/text.h"

void parcels_add(struct parcels *parcels, const struct connection *connection,
                 const char *session_path)
{
    if (session_path == NULL || connection->browser_state.origin == SECRET_NOWHERE)
        return;
    bool taken = false;
    for (size_t i = 0; i < parcels->count; i++) {
        if (!text_equal(parcels->items[i].path, session_path))
            continue;
        if (text_equal(parcels->items[i].connection, connection->name))
            return;
        taken = true;
    }
    AUTO(mem_free)
    char *path =
        taken ? mem_format("%s.%zu", session_path, parcels->count + 1) : mem_strdup(session_path);
    parcels->items = mem_resize(parcels->items, parcels->count + 1, sizeof *parcels->items);
    struct parcel *parcel = &parcels->items[parcels->count++];
    *parcel = (struct parcel){
        .connection = mem_strdup(connection->name),
        .source = secret_source_copy(&connection->browser_state),
        .path = mem_take(&path),
    };
    strlist_add_all(&parcel->signed_out_urls, &connection->signed_out_urls);
}

void parcels_free(struct parcels *parcels)
{
    for (size_t i = 0; i < parcels->count; i++) {
        struct parcel *parcel = &parcels->items[i];
        free(parcel->connection);
        secret_source_free(&parcel->source);
        free(parcel->path);
        strlist_free(&parcel->signed_out_urls);
    }
    mem_free(&parcels->items);
    parcels->count = 0;
}

static void add_variable(struct strlist *env, const char *name, const struct strlist *items)
{
    AUTO(mem_free) char *lines = strlist_join(items, "\n");
    if (items->count > 0)
        strlist_addf(env, "%s=%s", name, lines);
}

void parcels_describe(const struct parcels *parcels, struct strlist *env)
{
    AUTO(strlist_free) struct strlist paths = {0};
    AUTO(strlist_free) struct strlist urls = {0};
    for (size_t i = 0; i < parcels->count; i++) {
        strlist_add(&paths, parcels->items[i].path);
        strlist_add_all(&urls, &parcels->items[i].signed_out_urls);
    }
    add_variable(env, BROWSER_STATES_VARIABLE, &paths);
    add_variable(env, BROWSER_SIGNED_OUT_VARIABLE, &urls);
}

/* The SQLite file: one table of objects. Every call blocks, and fails as StoreFailed. */
#pragma once

#include "actors/store/sqlite.h"
#include "actors/store/store.h"

int table_begin(struct sqlite_store *store, struct berth_error *err);
int table_commit(struct sqlite_store *store, struct berth_error *err);
void table_rollback(struct sqlite_store *store);

/* Appends what a read asks for to `out`. */
int table_read(struct sqlite_store *store, const struct store_read *read, struct store_objects *out,
               struct berth_error *err);
/* Appends the objects, of any kind, that `uid` owns. */
int table_read_owned(struct sqlite_store *store, const char *uid, struct store_objects *out,
                     struct berth_error *err);
/* Sets *out to new JSON of the object of that kind, namespace and name, or to NULL. */
int table_get(struct sqlite_store *store, const struct object *like, json_t **out,
              struct berth_error *err);
/* 1 if something that can own objects has that uid; otherwise 0, or -1. */
int table_has_owner(struct sqlite_store *store, const char *uid, struct berth_error *err);

int table_put(struct sqlite_store *store, const struct object *object, struct berth_error *err);
/* Gives the status of `like`, and `version`, to the object that has its uid and resourceVersion.
 * 1 if there is one, and it had another status; otherwise 0, or -1. */
int table_set_status(struct sqlite_store *store, const struct object *like, const char *version,
                     struct berth_error *err);
/* 1 if there was an object of that name and uid; otherwise 0, or -1. */
int table_delete(struct sqlite_store *store, const struct object *object, struct berth_error *err);

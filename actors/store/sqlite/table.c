#include "actors/store/sqlite/table.h"

#include <inttypes.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

#include "proto/reasons.h"

enum {
    FORMAT_VERSION = 1,
    APPLICATION_ID = 0x62727468 /* "brth" */,
    BUSY_MS = 5000
};

/* Claims own nothing, and come and go too often to pay for an index of their uids. */
static const char schema[] =
    "CREATE TABLE objects (kind TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL,"
    " uid TEXT NOT NULL, owner TEXT, body TEXT NOT NULL, UNIQUE (kind, namespace, name));"
    "CREATE INDEX owners ON objects (uid) WHERE kind <> 'SandboxClaim';";

enum statement {
    BEGIN,
    COMMIT,
    GET,
    LIST,
    SCAN,
    OWNED,
    OWNER,
    PUT,
    SET_STATUS,
    DELETE,
    STATEMENT_COUNT
};

static const char *const sources[STATEMENT_COUNT] = {
    [BEGIN] = "BEGIN IMMEDIATE",
    [COMMIT] = "COMMIT",
    [GET] = "SELECT body FROM objects WHERE kind = ?1 AND namespace = ?2 AND name = ?3"
            " AND (?4 IS NULL OR owner = ?4)",
    [LIST] = "SELECT body FROM objects WHERE kind = ?1 AND (namespace, name) > (?5, ?6)"
             " AND (?2 IS NULL OR namespace = ?2) AND (?3 IS NULL OR name = ?3)"
             " AND (?4 IS NULL OR owner = ?4) ORDER BY namespace, name",
    [SCAN] = "SELECT body, rowid FROM objects NOT INDEXED WHERE rowid > CAST(?7 AS INTEGER)"
             " AND kind = ?1 AND (?2 IS NULL OR namespace = ?2) AND (?3 IS NULL OR name = ?3)"
             " AND (?4 IS NULL OR owner = ?4) ORDER BY rowid",
    [OWNED] = "SELECT body FROM objects WHERE owner = ?1",
    [OWNER] = "SELECT 1 FROM objects WHERE uid = ?1 AND kind <> 'SandboxClaim'",
    [PUT] = "INSERT INTO objects VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
            " ON CONFLICT (kind, namespace, name) DO UPDATE SET body = ?6",
    [SET_STATUS] =
        "UPDATE objects"
        " SET body = json_set(body, '$.status', json(?6), '$.metadata.resourceVersion', ?7)"
        " WHERE kind = ?1 AND namespace = ?2 AND name = ?3 AND uid = ?4"
        " AND json_extract(body, '$.metadata.resourceVersion') = ?5"
        " AND json_extract(body, '$.status') IS NOT ?6",
    [DELETE] = "DELETE FROM objects WHERE kind = ?1 AND namespace = ?2 AND name = ?3 AND uid = ?4",
};

enum {
    MOST_PARAMETERS = 7
};

struct sqlite_store {
    sqlite3 *db;
    sqlite3_stmt *statements[STATEMENT_COUNT];
};

static int fail(const struct sqlite_store *store, struct berth_error *err)
{
    return berth_fail(err, BERTH_REASON_STORE_FAILED, "the store failed: %s",
                      sqlite3_errmsg(store->db));
}

static void reset(sqlite3_stmt **statement)
{
    sqlite3_reset(*statement);
}

/* The strings must last until the statement is reset. */
static sqlite3_stmt *prepared(struct sqlite_store *store, enum statement which,
                              const char *const texts[static MOST_PARAMETERS])
{
    sqlite3_stmt *statement = store->statements[which];
    for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++)
        sqlite3_bind_text(statement, i + 1, texts[i], -1, SQLITE_STATIC);
    return statement;
}

/* 1 if it gave a row, 0 if it gave none, or -1. */
static int run(struct sqlite_store *store, enum statement which,
               const char *const texts[static MOST_PARAMETERS], struct berth_error *err)
{
    AUTO(reset) sqlite3_stmt *statement = prepared(store, which, texts);
    int status = sqlite3_step(statement);
    return status == SQLITE_ROW || status == SQLITE_DONE ? status == SQLITE_ROW : fail(store, err);
}

static json_t *body_of(sqlite3_stmt *row)
{
    const char *body = (const char *)sqlite3_column_text(row, 0);
    return json_loadb(body, (size_t)sqlite3_column_bytes(row, 0), 0, NULL);
}

static int fail_damaged(struct berth_error *err)
{
    return berth_fail(err, BERTH_REASON_STORE_FAILED, "the store holds a damaged object");
}

static int select_objects(struct sqlite_store *store, enum statement which,
                          const char *const texts[static MOST_PARAMETERS], size_t most,
                          struct store_objects *out, struct berth_error *err)
{
    AUTO(reset) sqlite3_stmt *statement = prepared(store, which, texts);
    int status = SQLITE_DONE;
    while (out->count < most && (status = sqlite3_step(statement)) == SQLITE_ROW) {
        const struct object *object = object_new(body_of(statement), NULL);
        if (object == NULL)
            return fail_damaged(err);
        out->items = mem_resize(out->items, out->count + 1, sizeof *out->items);
        out->items[out->count++] = object;
        if (which == SCAN)
            out->position = sqlite3_column_int64(statement, 1);
    }
    return status == SQLITE_ROW || status == SQLITE_DONE ? 0 : fail(store, err);
}

int table_begin(struct sqlite_store *store, struct berth_error *err)
{
    return run(store, BEGIN, (const char *[MOST_PARAMETERS]){NULL}, err);
}

int table_commit(struct sqlite_store *store, struct berth_error *err)
{
    return run(store, COMMIT, (const char *[MOST_PARAMETERS]){NULL}, err);
}

void table_rollback(struct sqlite_store *store)
{
    if (!sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
}

int table_read(struct sqlite_store *store, const struct store_read *read, struct store_objects *out,
               struct berth_error *err)
{
    const struct kind_info *kind = kind_info(read->kind);
    const char *namespace = kind->namespaced ? read->namespace : "";
    AUTO(mem_free) char *position = mem_format("%" PRId64, read->position);
    const char *texts[MOST_PARAMETERS] = {kind->name,
                                          namespace,
                                          read->name,
                                          read->owner_uid,
                                          read->last != NULL ? read->last->namespace : "",
                                          read->last != NULL ? read->last->name : "",
                                          position};
    enum statement which = namespace != NULL && read->name != NULL ? GET : LIST;
    if (read->scans)
        which = SCAN;
    return select_objects(store, which, texts, read->paged ? STORE_PAGE : SIZE_MAX, out, err);
}

int table_read_owned(struct sqlite_store *store, const char *uid, struct store_objects *out,
                     struct berth_error *err)
{
    return select_objects(store, OWNED, (const char *[MOST_PARAMETERS]){uid}, SIZE_MAX, out, err);
}

int table_get(struct sqlite_store *store, const struct object *like, json_t **out,
              struct berth_error *err)
{
    const char *texts[MOST_PARAMETERS] = {kind_info(like->kind)->name, like->namespace, like->name};
    AUTO(reset) sqlite3_stmt *statement = prepared(store, GET, texts);
    int status = sqlite3_step(statement);
    *out = status == SQLITE_ROW ? body_of(statement) : NULL;
    if (status == SQLITE_ROW)
        return *out != NULL ? 0 : fail_damaged(err);
    return status == SQLITE_DONE ? 0 : fail(store, err);
}

int table_has_owner(struct sqlite_store *store, const char *uid, struct berth_error *err)
{
    return run(store, OWNER, (const char *[MOST_PARAMETERS]){uid}, err);
}

int table_put(struct sqlite_store *store, const struct object *object, struct berth_error *err)
{
    AUTO(buf_free) struct buf body = {0};
    json_write(&body, object->json);
    const char *texts[MOST_PARAMETERS] = {
        kind_info(object->kind)->name,  object->namespace, object->name, object->uid,
        object_owner_uid(object->json), body.data};
    return run(store, PUT, texts, err);
}

/* 1 if it changed a row, 0 if it changed none, or -1. */
static int change(struct sqlite_store *store, enum statement which,
                  const char *const texts[static MOST_PARAMETERS], struct berth_error *err)
{
    return run(store, which, texts, err) < 0 ? -1 : sqlite3_changes(store->db);
}

int table_set_status(struct sqlite_store *store, const struct object *like, const char *version,
                     struct berth_error *err)
{
    AUTO(buf_free) struct buf status = {0};
    json_write(&status, like->status);
    const char *texts[MOST_PARAMETERS] = {kind_info(like->kind)->name,
                                          like->namespace,
                                          like->name,
                                          like->uid,
                                          like->version,
                                          status.data,
                                          version};
    return change(store, SET_STATUS, texts, err);
}

int table_delete(struct sqlite_store *store, const struct object *object, struct berth_error *err)
{
    const char *texts[MOST_PARAMETERS] = {kind_info(object->kind)->name, object->namespace,
                                          object->name, object->uid};
    return change(store, DELETE, texts, err);
}

static int execute(struct sqlite_store *store, const char *sql, struct berth_error *err)
{
    return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK ? 0 : fail(store, err);
}

static int query_int(struct sqlite_store *store, const char *sql, int *out, struct berth_error *err)
{
    sqlite3_stmt *statement = NULL;
    bool found = sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL) == SQLITE_OK &&
                 sqlite3_step(statement) == SQLITE_ROW;
    *out = found ? sqlite3_column_int(statement, 0) : 0;
    int result = found ? 0 : fail(store, err);
    sqlite3_finalize(statement);
    return result;
}

/* Changes nothing in a file that it refuses. */
static int set_up(struct sqlite_store *store, struct berth_error *err)
{
    int tables, application, version;
    if (query_int(store, "SELECT count(*) FROM sqlite_schema", &tables, err) < 0 ||
        query_int(store, "PRAGMA application_id", &application, err) < 0 ||
        query_int(store, "PRAGMA user_version", &version, err) < 0)
        return -1;
    if (tables > 0 && application != APPLICATION_ID)
        return berth_fail(err, BERTH_REASON_STORE_FAILED, "it is another program's database");
    if (version > FORMAT_VERSION)
        return berth_fail(err, BERTH_REASON_STORE_FAILED,
                          "its format is version %d, and this berth reads up to %d; upgrade berth",
                          version, FORMAT_VERSION);

    if (execute(store, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL", err) < 0)
        return -1;
    AUTO(mem_free)
    char *creation =
        mem_format("BEGIN; %s PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT", schema,
                   APPLICATION_ID, FORMAT_VERSION);
    if (tables == 0 && execute(store, creation, err) < 0)
        return -1;

    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        if (sqlite3_prepare_v2(store->db, sources[i], -1, &store->statements[i], NULL) != SQLITE_OK)
            return fail(store, err);
    return 0;
}

struct sqlite_store *sqlite_store_open(const char *path, struct berth_error *err)
{
    struct sqlite_store *store = mem_zalloc(sizeof *store);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    bool opened = sqlite3_open_v2(path, &store->db, flags, NULL) == SQLITE_OK &&
                  sqlite3_busy_timeout(store->db, BUSY_MS) == SQLITE_OK;
    if ((opened ? set_up(store, err) : fail(store, err)) == 0)
        return store;
    berth_fail_context(err, "open %s", path);
    sqlite_store_close(store);
    return NULL;
}

void sqlite_store_close(struct sqlite_store *store)
{
    if (store == NULL)
        return;
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(store->statements[i]);
    sqlite3_close(store->db);
    free(store);
}

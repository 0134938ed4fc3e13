/* The SQLite store, through the messages that any backend answers. */
#include "tests/support/test.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <unistd.h>

#include "actors/store/sqlite.h"
#include "actors/store/store.h"
#include "runtime/actor/sim.h"

struct fixture {
    char *path;
    struct sqlite_store *file;
    struct actor_system *system;
    struct actor_ref store;
    struct store_objects *answer;
    unsigned events, losses;
};

static void boot(struct fixture *f)
{
    f->file = sqlite_store_open(f->path, NULL);
    assert_non_null(f->file);
    f->system = actor_sim_new(NULL, 1, 0);
    f->store = sqlite_store_spawn(f->file, f->system);
}

static void crash(struct fixture *f)
{
    actor_system_free(mem_take(&f->system));
    sqlite_store_close(mem_take(&f->file));
}

static int setup(void **state)
{
    struct fixture *f = *state = mem_zalloc(sizeof *f);
    f->path = mem_strdup("/tmp/berth-store-XXXXXX");
    close(mkstemp(f->path));
    boot(f);
    return 0;
}

static int teardown(void **state)
{
    struct fixture *f = *state;
    crash(f);
    unlink(f->path);
    message_free(f->answer);
    free(f->path);
    free(f);
    return 0;
}

static const struct store_objects *ask(struct fixture *f, void *request)
{
    struct message *answer;
    assert_int_equal(actor_system_call(f->system, f->store, request, 1000, &answer, NULL), 0);
    message_free(f->answer);
    return f->answer = (struct store_objects *)answer;
}

static json_t *resource(enum kind kind, const char *name, const char *key, int value)
{
    json_t *json = object_skeleton(kind, "ns", name);
    json_object_set_new(json, key, json_pack("{s:i}", "value", value));
    return json;
}

static enum store_outcome change(struct fixture *f, enum store_verb verb, json_t *json)
{
    return ask(f, store_write_add(store_write(), verb, json))->outcomes[0];
}

static size_t count(struct fixture *f, enum kind kind)
{
    return ask(f, store_read(kind, NULL, NULL, NULL))->count;
}

static void test_generation_follows_the_spec_and_version_every_write(void **state)
{
    struct fixture *f = *state;
    assert_int_equal(change(f, STORE_APPLY, resource(KIND_CLASS, "a", "spec", 1)), STORE_CREATED);
    assert_int_equal(change(f, STORE_APPLY, resource(KIND_CLASS, "a", "spec", 1)), STORE_UNCHANGED);
    assert_int_equal(change(f, STORE_CREATE, resource(KIND_CLASS, "a", "spec", 2)), STORE_CONFLICT);
    assert_int_equal(change(f, STORE_SET_STATUS, resource(KIND_CLASS, "a", "status", 7)),
                     STORE_CHANGED);
    assert_int_equal(f->answer->items[0]->generation, 1);
    assert_int_equal(change(f, STORE_APPLY, resource(KIND_CLASS, "a", "spec", 2)), STORE_CHANGED);

    const struct object *object = f->answer->items[0];
    assert_int_equal(object->generation, 2);
    assert_string_equal(object->version, "3");
    assert_int_equal(json_get_int(object->status, "value", 0), 7);

    json_t *stale = resource(KIND_CLASS, "a", "status", 8);
    json_set_text(json_object_get(stale, "metadata"), "resourceVersion", "2");
    assert_int_equal(change(f, STORE_SET_STATUS, stale), STORE_CONFLICT);
    assert_int_equal(change(f, STORE_DELETE, resource(KIND_CLASS, "b", "spec", 0)), STORE_MISSING);
}

static json_t *owned(const struct object *owner, const char *name)
{
    json_t *json = resource(KIND_CLAIM, name, "spec", 0);
    object_set_owner(json, owner);
    return json;
}

static void test_an_object_goes_with_its_owner(void **state)
{
    struct fixture *f = *state;
    change(f, STORE_APPLY, resource(KIND_RUNTIME, "r", "spec", 1));
    AUTO(object_drop) const struct object *owner = object_hold(f->answer->items[0]);
    assert_int_equal(change(f, STORE_CREATE, owned(owner, "mine")), STORE_CREATED);
    change(f, STORE_CREATE, resource(KIND_CLAIM, "other", "spec", 0));
    assert_int_equal(ask(f, store_read(KIND_CLAIM, "ns", NULL, owner->uid))->count, 1);

    assert_int_equal(change(f, STORE_DELETE, resource(KIND_RUNTIME, "r", "spec", 0)),
                     STORE_DELETED);
    assert_int_equal(count(f, KIND_CLAIM), 1);
    assert_int_equal(change(f, STORE_CREATE, owned(owner, "late")), STORE_MISSING);
}

static void add_claims(struct fixture *f, size_t total)
{
    void *write = store_write();
    for (size_t i = 0; i < total; i++) {
        AUTO(mem_free) char *name = mem_format("c%05zu", i);
        store_write_add(write, STORE_CREATE, resource(KIND_CLAIM, name, "spec", 0));
    }
    ask(f, write);
}

static void test_pages_cover_every_object_once(void **state)
{
    struct fixture *f = *state;
    add_claims(f, STORE_PAGE + 3);
    const struct store_objects *page =
        ask(f, store_read_page(store_read(KIND_CLAIM, "ns", NULL, NULL), NULL));
    assert_int_equal(page->count, STORE_PAGE);
    page = ask(
        f, store_read_page(store_read(KIND_CLAIM, "ns", NULL, NULL), page->items[STORE_PAGE - 1]));
    assert_int_equal(page->count, 3);
    assert_string_equal(page->items[0]->name, "c00512");
}

static void test_a_scan_goes_on_past_an_object_that_was_deleted(void **state)
{
    struct fixture *f = *state;
    add_claims(f, STORE_PAGE + 3);
    const struct store_objects *page =
        ask(f, store_read_scan(store_read(KIND_CLAIM, "ns", NULL, NULL), NULL));
    assert_int_equal(page->count, STORE_PAGE);
    void *next = store_read_scan(store_read(KIND_CLAIM, "ns", NULL, NULL), page);
    ask(f, store_deletion(page->items[STORE_PAGE - 1]));
    change(f, STORE_CREATE, resource(KIND_CLASS, "other", "spec", 0));
    page = ask(f, next);
    assert_int_equal(page->count, 3);
    assert_string_equal(page->items[0]->name, "c00512");
}

static json_t *claim_at(const char *uid, const char *version, const char *part, int value)
{
    json_t *json = resource(KIND_CLAIM, "c", part, value);
    json_set_text(json_object_get(json, "metadata"), "uid", uid);
    json_set_text(json_object_get(json, "metadata"), "resourceVersion", version);
    return json;
}

static void test_a_claim_changes_only_on_its_conditions(void **state)
{
    struct fixture *f = *state;
    assert_int_equal(change(f, STORE_CREATE, claim_at("mine", NULL, "spec", 1)), STORE_CREATED);
    assert_int_equal(change(f, STORE_SET_STATUS, claim_at("mine", "1", "status", 2)),
                     STORE_CHANGED);
    assert_string_equal(f->answer->items[0]->version, "2");
    assert_int_equal(change(f, STORE_SET_STATUS, claim_at("mine", "2", "status", 2)),
                     STORE_UNCHANGED);
    assert_int_equal(change(f, STORE_SET_STATUS, claim_at("mine", "1", "status", 3)),
                     STORE_CONFLICT);
    assert_int_equal(change(f, STORE_SET_STATUS, claim_at("other", "2", "status", 3)),
                     STORE_CONFLICT);
    assert_int_equal(change(f, STORE_DELETE, claim_at("other", NULL, "spec", 0)), STORE_CONFLICT);
    assert_int_equal(change(f, STORE_DELETE, claim_at("mine", "1", "spec", 0)), STORE_CONFLICT);

    AUTO(json_drop) json_t *spec = claim_at(NULL, NULL, "spec", 1);
    AUTO(json_drop) json_t *status = claim_at(NULL, NULL, "status", 2);
    assert_int_equal(count(f, KIND_CLAIM), 1);
    assert_string_equal(f->answer->items[0]->version, "2");
    assert_true(json_equal(f->answer->items[0]->spec, json_object_get(spec, "spec")));
    assert_true(json_equal(f->answer->items[0]->status, json_object_get(status, "status")));
    assert_int_equal(change(f, STORE_DELETE, claim_at("mine", NULL, "spec", 0)), STORE_DELETED);
    assert_int_equal(change(f, STORE_DELETE, claim_at("mine", NULL, "spec", 0)), STORE_MISSING);
}

static void test_a_crash_keeps_what_was_answered_and_no_part_of_what_was_not(void **state)
{
    struct fixture *f = *state;
    change(f, STORE_CREATE, resource(KIND_CLASS, "kept", "spec", 1));
    actor_sim_run(f->system, 0);
    actor_system_send(
        f->system, f->store,
        store_write_add(store_write(), STORE_CREATE, resource(KIND_CLASS, "lost", "spec", 1)));
    actor_sim_step(f->system, 0); /* Written, and not yet committed. */
    crash(f);
    boot(f);
    assert_int_equal(count(f, KIND_CLASS), 1);
    assert_string_equal(f->answer->items[0]->name, "kept");
}

static void on_event(struct actor *self, void *message)
{
    struct fixture *f = *(struct fixture **)actor_state(self);
    ++*(((struct store_event *)message)->object != NULL ? &f->events : &f->losses);
}

static void watcher_start(struct actor *self, const void *args)
{
    const struct fixture *f = *(const struct fixture **)actor_state(self) = args;
    actor_send(self, f->store, store_watch(KIND_CLAIM, actor_self(self)));
}

static void test_a_watcher_that_falls_behind_is_told_so(void **state)
{
    static const struct actor_handler handlers[] = {{&store_event_type, on_event}, {0}};
    static const struct actor_kind kind = {"watcher", sizeof(void *), 4, handlers,
                                           .start = watcher_start};
    struct fixture *f = *state;
    actor_system_spawn(f->system, &kind, &(struct actor_options){.args = f});
    actor_sim_run(f->system, 0);
    add_claims(f, 10);
    actor_sim_run(f->system, 1000);
    assert_int_equal(f->events, 4);
    assert_int_equal(f->losses, 1);
}

static void expect_refusal(struct fixture *f, const char *sql, const char *message)
{
    sqlite3 *db;
    assert_int_equal(sqlite3_open(f->path, &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);

    AUTO(berth_error_clear) struct berth_error err = {0};
    assert_null(sqlite_store_open(f->path, &err));
    assert_contains(err.message, message);
}

static void test_a_newer_or_foreign_file_is_refused(void **state)
{
    struct fixture *f = *state;
    crash(f);
    expect_refusal(f, "PRAGMA user_version = 2", "version 2, and this berth reads up to 1");
    expect_refusal(f, "PRAGMA application_id = 5", "another program's database");
}

#define STORED(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORED(test_generation_follows_the_spec_and_version_every_write),
        STORED(test_an_object_goes_with_its_owner),
        STORED(test_pages_cover_every_object_once),
        STORED(test_a_scan_goes_on_past_an_object_that_was_deleted),
        STORED(test_a_claim_changes_only_on_its_conditions),
        STORED(test_a_crash_keeps_what_was_answered_and_no_part_of_what_was_not),
        STORED(test_a_watcher_that_falls_behind_is_told_so),
        STORED(test_a_newer_or_foreign_file_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

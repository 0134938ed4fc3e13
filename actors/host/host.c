/* The host actor. Whatever happens, it looks afresh at what is wanted and what is known. It takes
 * no step until the store holds the last, so a later service can carry on or clean up. */
#include <stdlib.h>

#include "actors/host/internal.h"
#include "actors/store/store.h"
#include "runtime/actor/system.h"
#include "runtime/base/text.h"

enum {
    STORE_RETRY_MS = 500,
    CLAIM_RECHECK_MS = 5000,
};

static const struct message_type wake_type = {"host.wake", sizeof(struct message), .urgent = true};

void host_wake(const struct host *host)
{
    actor_system_send(host->system, host->ref, message_new(&wake_type));
}

bool host_is_due(struct host *host, int64_t at_ms)
{
    if (actor_now(host->self) >= at_ms)
        return true;
    if (host->wake_ms == 0 || at_ms < host->wake_ms)
        host->wake_ms = at_ms;
    return false;
}

/* The store. */

static void ask_store(struct host *host, void *request, actor_reply_fn *done)
{
    host->asking = true;
    actor_ask(host->self, host->fleet->store, request, STORE_TIMEOUT_MS, done, host);
}

static void on_stored(struct actor *self, void *context, void *reply UNUSED,
                      const struct berth_error *err)
{
    struct host *host = context;
    host->asking = false;
    host->ask_at_ms = err != NULL ? actor_now(self) + STORE_RETRY_MS : 0;
    if (err == NULL)
        host->stored_edits = host->writing_edits;
    host_advance(host);
}

static void persist(struct host *host)
{
    if (host->asking || !host_is_due(host, host->ask_at_ms))
        return;
    const struct host_record *record = &host->record;
    void *write = store_write();
    if (host->recorded) {
        store_write_add(write, STORE_APPLY, host_record_encode(record));
        store_write_add(write, STORE_SET_STATUS, host_record_encode(record));
    } else {
        store_write_add(write, STORE_DELETE,
                        object_skeleton(KIND_HOST, record->namespace, record->name));
    }
    host->writing_edits = host->edits;
    ask_store(host, write, on_stored);
}

/* A claim that has let go of its host is about to take it again, or else has been deleted. One
 * whose work does not come may have been deleted too. */
static bool doubts_claim(const struct host *host)
{
    return host->sandbox == NULL || (host->phase == HOST_DRAINING && host->transfer_failures > 0);
}

static void on_claim_read(struct actor *self, void *context, void *reply,
                          const struct berth_error *err)
{
    struct host *host = context;
    const struct store_objects *found = reply;
    host->asking = false;
    if (err == NULL && doubts_claim(host)) {
        host->claim_stands =
            found->count > 0 && text_equal(found->items[0]->uid, host->record.claim_uid);
        host->claim_over = !host->claim_stands;
    }
    host->claim_read_ms = actor_now(self);
    host_advance(host);
}

static void watch_claim(struct host *host)
{
    const struct host_record *record = &host->record;
    if (doubts_claim(host) && host->recorded && !host->claim_over && !host->asking &&
        host_is_due(host, host->claim_read_ms + CLAIM_RECHECK_MS))
        ask_store(host, store_read(KIND_CLAIM, record->namespace, record->claim, NULL),
                  on_claim_read);
}

void host_load(struct host *host, const struct object *object)
{
    struct host_record *record = &host->record;
    host_record_decode(object, record);
    host->recorded = true;
    host->phase = record->has_work ? HOST_RUNNING : HOST_VACANT;
    record->online = false;
    record->sandbox.doubtful = record->sandbox.id == NULL;
    if (!record->has_work)
        host_record_vacate(record);
    else if (host->fleet->public_url == NULL)
        actor_log(host->fleet->driver,
                  "the work of %s is at %s, and waits for `berth serve --public-url`",
                  record->claim, record->sandbox.provider);
    host->edits++;
}

/* The actor. */

static void on_timer(struct actor *self UNUSED, struct actor_timer *timer)
{
    host_advance(CONTAINER_OF(timer, struct host, timer));
}

void host_advance(struct host *host)
{
    static const char *const labels[HOST_PHASE_COUNT] = {"vacant",  "provisioning", "starting",
                                                         "booting", "running",      "draining"};
    if (!host->fleet->loaded || map_get(&host->fleet->hosts, host->lineage) != host)
        return;
    host->wake_ms = 0;
    errand_collect(&host->operation);
    errand_collect(&host->transfer);
    while (host->edits == host->stored_edits && life_step(host))
        continue;
    if (host->edits != host->stored_edits)
        persist(host);
    else
        watch_claim(host);
    if (host->operation.busy)
        host_is_due(host, host->operation.deadline_ms);
    if (host->transfer.busy)
        host_is_due(host, host->transfer.deadline_ms);

    actor_set_label(host->self, labels[host->phase]);
    if (host->wake_ms != 0)
        actor_timer_start(host->self, &host->timer, host->wake_ms, on_timer);
    if (host->sandbox == NULL && !host->recorded && !host->clearing && !host->operation.busy &&
        host->edits == host->stored_edits) {
        map_remove(&host->fleet->hosts, host->lineage);
        actor_exit(host->self);
    }
}

static void on_wake(struct actor *self, void *message UNUSED)
{
    host_advance(*(struct host **)actor_state(self));
}

static void start(struct actor *self, const void *args)
{
    struct host *host = *(struct host **)actor_state(self) = (struct host *)args;
    host->self = self;
}

static void stop(struct actor *self)
{
    struct host *host = *(struct host **)actor_state(self);
    errand_drop(&host->operation);
    errand_drop(&host->transfer);
    line_close(host);
}

static void host_free(void *args)
{
    struct host *host = args;
    if (map_get(&host->fleet->hosts, host->lineage) == host)
        map_remove(&host->fleet->hosts, host->lineage);
    upkeep_forget(host);
    order_free(&host->order);
    host_record_free(&host->record);
    berth_error_clear(&host->failure);
    free(host->cargo.directory);
    free(host->token);
    free(host->lineage);
    free(host);
}

static const struct actor_kind host_kind = {
    .name = "host",
    .state_size = sizeof(struct host *),
    .handlers = (const struct actor_handler[]){{&wake_type, on_wake}, {0}},
    .start = start,
    .stop = stop,
};

struct host *host_spawn(struct fleet *fleet, const char *lineage)
{
    struct host *host = mem_zalloc(sizeof *host);
    *host = (struct host){fleet, mem_strdup(lineage), .system = actor_system_of(fleet->driver)};
    map_put(&fleet->hosts, lineage, host);
    AUTO(mem_free) char *name = mem_format(HOST_NAME_PREFIX "%s", lineage);
    struct actor_options options = {name, .child = true, .args = host, .free_args = host_free};
    host->ref = actor_spawn(fleet->driver, &host_kind, &options);
    return host;
}

/* A program's calls on its service. Each is an errand, which one actor, the desk, carries out as
 * the API does for an HTTP request. */
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "actors/reconciler/reconciler.h"
#include "actors/store/store.h"
#include "proto/limits.h"
#include "proto/resource/manifest.h"
#include "tools/library/claim.h"
#include "tools/library/service.h"

enum {
    APPLY_MS = 5 * 60 * 1000
};

struct errand {
    struct message head;
    struct list_node link;
    berth_done_fn *done; /* NULL once it has been called. */
    void *context;

    struct sandbox_query query;
    struct sandbox_call *call;
    char *resources; /* For an apply, in place of those. */
};

/* An apply's text, which is read in the work pool. */
struct reading {
    struct message head;
    struct errand *errand;
    char *text;
    void *write; /* For the store, unless it is refused. */
    struct berth_error refusal;
};

struct desk {
    struct list errands;
};

static int fail_closed(struct berth_error *err)
{
    return berth_fail(err, BERTH_REASON_GONE, "the service is closing");
}

/* Wherever an errand is dropped, its caller hears of it. */
static void errand_clear(struct message *message)
{
    struct errand *errand = (struct errand *)message;
    sandbox_call_cancel(errand->call);
    if (errand->done != NULL) {
        AUTO(berth_error_clear) struct berth_error err = {0};
        fail_closed(&err);
        errand->done(errand->context, NULL, &err);
    }
    sandbox_key_free(&errand->query.key);
    free(errand->resources);
}

static void reading_clear(struct message *message)
{
    struct reading *reading = (struct reading *)message;
    free(reading->text);
    message_free(reading->write);
    berth_error_clear(&reading->refusal);
}

/* An agent's mailbox is the bound, as it is for the API. */
static const struct message_type errand_type = {"errand", sizeof(struct errand), errand_clear,
                                                .urgent = true};
static const struct message_type reading_type = {"reading", sizeof(struct reading),
                                                 .clear = reading_clear};

/* At the desk. */

static void finish(struct actor *self, struct errand *errand, const struct berth_claim *claim,
                   const struct berth_error *err)
{
    list_remove(&((struct desk *)actor_state(self))->errands, &errand->link);
    errand->done(errand->context, claim, err);
    errand->done = NULL;
    message_free(errand);
}

static void on_answer(struct actor *self, void *context, void *reply, const struct berth_error *err)
{
    struct errand *errand = context;
    struct berth_claim claim = {.key = errand->query.key};
    errand->call = NULL;
    if (err == NULL && ((struct message *)reply)->type == &sandbox_granted_type) {
        claim.grant = &((struct sandbox_granted *)reply)->grant;
        claim.name = claim.grant->claim;
    } else if (err == NULL) {
        claim.synced = reply;
        claim.name = claim.synced->claim;
    }
    finish(self, errand, err == NULL ? &claim : NULL, err);
}

static void on_settled(struct actor *self, void *errand, void *reply UNUSED,
                       const struct berth_error *err)
{
    finish(self, errand, NULL, err);
}

static void on_stored(struct actor *self, void *errand, void *reply UNUSED,
                      const struct berth_error *err)
{
    if (err != NULL)
        finish(self, errand, NULL, err);
    else
        actor_ask(self, actor_find(actor_system_of(self), RECONCILER_KIND, "main"),
                  message_new(&reconciler_settle_type), APPLY_MS, on_settled, errand);
}

static void on_read(struct actor *self, void *message)
{
    struct reading *reading = message;
    if (reading->write == NULL)
        finish(self, reading->errand, NULL, &reading->refusal);
    else
        actor_ask(self, actor_find(actor_system_of(self), STORE_KIND, "main"),
                  mem_take(&reading->write), APPLY_MS, on_stored, reading->errand);
}

static void read_resources(void *job)
{
    struct reading *reading = job;
    AUTO(json_drop) json_t *items = json_array();
    if (manifest_read("resources", reading->text, strlen(reading->text), NULL, items,
                      &reading->refusal) < 0)
        return;
    if (json_array_size(items) == 0) {
        berth_fail(&reading->refusal, BERTH_REASON_BAD_REQUEST, "the text holds no resources");
        return;
    }
    reading->write = store_write();
    for (size_t i = 0; i < json_array_size(items); i++)
        store_write_add(reading->write, STORE_APPLY, json_incref(json_array_get(items, i)));
}

static void on_errand(struct actor *self, void *message UNUSED)
{
    struct errand *errand = actor_keep(self);
    list_append(&((struct desk *)actor_state(self))->errands, &errand->link);
    if (errand->resources == NULL) {
        errand->call = sandbox_call(self, (struct actor_ref){0}, &errand->query, on_answer, errand);
        return;
    }
    struct reading *reading = message_new(&reading_type);
    reading->errand = errand;
    reading->text = mem_take(&errand->resources);
    actor_work(self, read_resources, reading);
}

static void stop(struct actor *self)
{
    list_each(node, &((struct desk *)actor_state(self))->errands)
        message_free(CONTAINER_OF(node, struct errand, link));
}

struct actor_ref desk_spawn(struct actor_system *system)
{
    static const struct actor_handler handlers[] = {
        {&errand_type, on_errand}, {&reading_type, on_read}, {0}};
    static const struct actor_kind kind = {"desk", sizeof(struct desk), .handlers = handlers,
                                           .stop = stop};
    /* On a thread of its own, a slow completion holds up only other completions. */
    return actor_system_spawn(system, &kind,
                              &(struct actor_options){"main", .placement = ACTOR_OWN_THREAD});
}

/* On the caller's thread. */

struct waiter {
    sem_t over;
    bool wants_bound; /* Its caller is shown no claim, so a success must mean that. */
    struct berth_error outcome;
};

static void wake(void *context, const struct berth_claim *claim, const struct berth_error *err)
{
    struct waiter *waiter = context;
    if (err != NULL)
        berth_fail_copy(&waiter->outcome, err);
    else if (waiter->wants_bound && claim->grant->phase != CLAIM_BOUND)
        berth_fail(&waiter->outcome, BERTH_REASON_TIMEOUT,
                   "the claim %s is still %s; acquire it again, or release it", claim->name,
                   berth_claim_phase(claim));
    sem_post(&waiter->over);
}

static int check_may_call(struct berth_service *service, berth_done_fn *done,
                          struct berth_error *err)
{
    if (service->stage == HOSTING_CLOSING)
        return fail_closed(err);
    return done != NULL ? 0 : system_check_outside(&service->system, "a call without `done`", err);
}

/* Takes `errand`. */
static int submit(struct berth_service *service, struct errand *errand, berth_done_fn *done,
                  void *context, struct berth_error **err)
{
    struct waiter waiter = {.wants_bound = errand->query.wait_ms > 0};
    sem_init(&waiter.over, 0, 0);
    errand->done = done != NULL ? done : wake;
    errand->context = done != NULL ? context : &waiter;
    actor_system_send(service->system.inner, service->desk, errand);
    if (done == NULL)
        TEMP_FAILURE_RETRY(sem_wait(&waiter.over));
    sem_destroy(&waiter.over);
    return waiter.outcome.reason != NULL ? library_fail(err, &waiter.outcome) : 0;
}

static int check_resources(const char *text, struct berth_error *err)
{
    if (text == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "resources are needed, not NULL");
    if (strlen(text) > LIMIT_RESOURCE_FILE)
        return berth_fail(err, BERTH_REASON_TOO_LARGE,
                          "the resources are past the limit of %d MiB; split them",
                          LIMIT_RESOURCE_FILE >> 20);
    return 0;
}

int berth_service_apply(struct berth_service *service, const char *resources, berth_done_fn *done,
                        void *context, struct berth_error **err)
{
    struct berth_error cause = {0};
    if (check_may_call(service, done, &cause) < 0 || check_resources(resources, &cause) < 0)
        return library_fail(err, &cause);
    struct errand *errand = message_new(&errand_type);
    errand->resources = mem_strdup(resources);
    return submit(service, errand, done, context, err);
}

static int read_key(const struct berth_request *given, struct sandbox_key *key,
                    struct berth_error *err)
{
    struct berth_request request = {0};
    if (SIZED_READ(&request, given, berth_request, namespace_name, err) < 0)
        return -1;
    if (request.session == NULL || request.handle == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST, "a request needs a session and a handle");
    key->namespace =
        mem_strdup(request.namespace_name != NULL ? request.namespace_name : BERTH_DEFAULT_NAME);
    key->runtime = mem_strdup(request.runtime != NULL ? request.runtime : BERTH_DEFAULT_NAME);
    key->session = mem_strdup(request.session);
    key->handle = mem_strdup(request.handle);
    return sandbox_key_check(key, err);
}

static int call(struct berth_service *service, struct sandbox_query query,
                const struct berth_request *request, berth_done_fn *done, void *context,
                struct berth_error **err)
{
    struct berth_error cause = {0};
    if (check_may_call(service, done, &cause) < 0 || read_key(request, &query.key, &cause) < 0) {
        sandbox_key_free(&query.key);
        return library_fail(err, &cause);
    }
    struct errand *errand = message_new(&errand_type);
    errand->query = query;
    return submit(service, errand, done, context, err);
}

int berth_service_acquire(struct berth_service *service, const struct berth_request *request,
                          uint32_t wait_ms, berth_done_fn *done, void *context,
                          struct berth_error **err)
{
    const struct sandbox_query query = {SANDBOX_ACQUIRE, .wait_ms = wait_ms};
    return call(service, query, request, done, context, err);
}

int berth_service_renew(struct berth_service *service, const struct berth_request *request,
                        berth_done_fn *done, void *context, struct berth_error **err)
{
    return call(service, (struct sandbox_query){.verb = SANDBOX_RENEW}, request, done, context,
                err);
}

int berth_service_promote(struct berth_service *service, const struct berth_request *request,
                          berth_done_fn *done, void *context, struct berth_error **err)
{
    return call(service, (struct sandbox_query){.verb = SANDBOX_PROMOTE}, request, done, context,
                err);
}

int berth_service_release(struct berth_service *service, const struct berth_request *request,
                          berth_done_fn *done, void *context, struct berth_error **err)
{
    return call(service, (struct sandbox_query){.verb = SANDBOX_RELEASE}, request, done, context,
                err);
}

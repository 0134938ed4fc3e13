#include <stdlib.h>
#include <time.h>

#include "actors/mint/state.h"
#include "actors/store/store.h"
#include "proto/reasons.h"
#include "proto/resource/runtime.h"
#include "runtime/web/web.h"

enum {
    JOB_LIMIT = 4096
};

void job_move(struct mint_job *job, struct list *list)
{
    if (job->list != NULL)
        list_remove(job->list, &job->node);
    job->list = list;
    list_append(list, &job->node);
}

static void job_free(struct mint_job *job)
{
    list_remove(job->list, &job->node);
    job->mint->job_count--;
    message_free(job->request);
    jwt_free(&job->jwt);
    free(job->workspace);
    free(job);
}

void job_fail(struct mint_job *job, const struct berth_error *err)
{
    actor_refuse_with(job->mint->self, job->request->head.reply_to, err);
    job_free(job);
}

static void job_answer(struct mint_job *job, struct mint_answer *answer)
{
    actor_reply(job->mint->self, job->request->head.reply_to, answer);
    job_free(job);
}

/* `why` goes on from "the token". */
static void disbelieve(struct mint_job *job, const char *why)
{
    if (job->request->verb == MINT_IDENTIFY) {
        struct mint_answer *answer = message_new(&mint_answer_type);
        answer->person.doubt = mem_format("the delegation token %s", why);
        job_answer(job, answer);
        return;
    }
    AUTO(mem_free) char *message = mem_format("the subject token %s", why);
    job_fail(job, &(struct berth_error){BERTH_REASON_UNAUTHENTICATED, message});
}

static void issue(struct mint_job *job, const json_t *claims)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    char *token = jwt_sign(claims, &job->mint->keyring.keys.items[0], &err);
    if (token == NULL) {
        job_fail(job, &err);
        return;
    }
    struct mint_answer *answer = message_new(&mint_answer_type);
    answer->token = token;
    answer->issued = json_get_int(claims, "iat", 0);
    answer->expiry = jwt_expiry(claims);
    job_answer(job, answer);
}

/* A dashboard's keys vouch for its own tokens alone. */
static bool needs_dashboards_keys(const struct mint_job *job)
{
    return job->request->verb == MINT_EXCHANGE && claims_are_a_dashboards(job->jwt.claims) &&
           jwt_keys_find(&job->mint->keyring.keys, job->jwt.key_id) == NULL;
}

static void exchange(struct mint_job *job, int64_t now)
{
    const struct mint *mint = job->mint;
    const struct mint_request *request = job->request;
    const struct jwt_keys *keys =
        needs_dashboards_keys(job) ? &mint->trust.keys : &mint->keyring.keys;
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(json_drop) json_t *claims = NULL;
    if (jwt_verify(&job->jwt, keys, &err) == 0)
        claims = claims_exchange(job->jwt.claims, &request->key, job->workspace, request->audience,
                                 now, &err);
    if (claims != NULL)
        issue(job, claims);
    else
        disbelieve(job, err.message);
}

static void identify(struct mint_job *job, int64_t now)
{
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (jwt_verify(&job->jwt, &job->mint->keyring.keys, &err) < 0 ||
        claims_check_delegation(job->jwt.claims, &job->request->key, now, &err) < 0) {
        disbelieve(job, err.message);
        return;
    }
    struct mint_answer *answer = message_new(&mint_answer_type);
    claims_read_person(job->jwt.claims, &answer->person);
    job_answer(job, answer);
}

static void stand_in(struct mint_job *job, int64_t now)
{
    struct mint_request *request = job->request;
    mem_set(&request->person.workspace, job->workspace);
    AUTO(json_drop)
    json_t *claims = claims_for_dashboard(&request->person, &request->key, now, request->lifetime);
    issue(job, claims);
}

static void publish(struct mint_job *job, int64_t now UNUSED)
{
    struct mint_answer *answer = message_new(&mint_answer_type);
    answer->jwks = jwt_keys_encode(&job->mint->keyring.keys);
    job_answer(job, answer);
}

/* Tokens go by the wall clock, which unlike an actor's runs on while the machine sleeps. */
void job_decide(struct mint_job *job)
{
    static void (*const deciders[])(struct mint_job *, int64_t) = {
        [MINT_EXCHANGE] = exchange,
        [MINT_IDENTIFY] = identify,
        [MINT_STAND_IN] = stand_in,
        [MINT_PUBLISH] = publish,
    };
    if (job->mint->keyring.keys.count == 0 && job->request->verb != MINT_IDENTIFY)
        keyring_load(job); /* They were deleted while it waited. */
    else
        deciders[job->request->verb](job, time(NULL));
}

static int read_workspace(struct mint_job *job, const struct store_objects *found,
                          struct berth_error *err)
{
    const struct sandbox_key *key = &job->request->key;
    if (found->count == 0)
        return runtime_fail_unknown(key->namespace, key->runtime, err);
    mem_set(&job->workspace, runtime_workspace(found->items[0]));
    return 0;
}

static void on_runtime(struct actor *self UNUSED, void *context, void *reply,
                       const struct berth_error *cause)
{
    struct mint_job *job = context;
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (cause != NULL || read_workspace(job, reply, &err) < 0)
        job_fail(job, cause != NULL ? cause : &err);
    else if (!needs_dashboards_keys(job))
        job_decide(job);
    else if (job->mint->options->jwks != NULL)
        trust_load(job);
    else
        disbelieve(job, "is signed with a key that berth does not know; give the service the "
                        "dashboard's keys with --jwks");
}

void job_has_keyring(struct mint_job *job)
{
    const struct mint_request *request = job->request;
    if (request->verb != MINT_EXCHANGE && request->verb != MINT_STAND_IN) {
        job_decide(job);
        return;
    }
    void *read = store_read(KIND_RUNTIME, request->key.namespace, request->key.runtime, NULL);
    actor_ask(job->mint->self, job->mint->options->store, read, STORE_TIMEOUT_MS, on_runtime, job);
}

static void on_request(struct actor *self, void *message UNUSED)
{
    struct mint *mint = actor_state(self);
    struct mint_job *job = mem_zalloc(sizeof *job);
    *job = (struct mint_job){.mint = mint, .request = actor_keep(self)};
    job_move(job, &mint->jobs);

    AUTO(berth_error_clear) struct berth_error err = {0};
    if (++mint->job_count > JOB_LIMIT)
        job_fail(job,
                 &(struct berth_error){BERTH_REASON_OVERLOADED, "the mint is busy; try again"});
    else if (job->request->token != NULL && jwt_read(job->request->token, &job->jwt, &err) < 0)
        disbelieve(job, err.message);
    else
        keyring_load(job);
}

static void start(struct actor *self, const void *args)
{
    *(struct mint *)actor_state(self) = (struct mint){.self = self, .options = args};
}

static void stop(struct actor *self)
{
    struct mint *mint = actor_state(self);
    struct list *lists[] = {&mint->jobs, &mint->keyring.waiting, &mint->trust.waiting,
                            &mint->trust.served};
    web_close(mint->trust.web);
    for (size_t i = 0; i < COUNT(lists); i++) {
        list_each(node, lists[i])
            job_free(CONTAINER_OF(node, struct mint_job, node));
    }
    object_drop(&mint->keyring.stored);
    mem_free(&mint->keyring.version);
    jwt_keys_free(&mint->keyring.keys);
    jwt_keys_free(&mint->trust.keys);
}

static const struct actor_handler handlers[] = {
    {&mint_request_type, on_request},
    {&keyring_key_type, keyring_on_key},
    {&trust_file_type, trust_on_file},
    {0},
};

static const struct actor_kind mint_kind = {
    .name = "mint",
    .state_size = sizeof(struct mint),
    .handlers = handlers,
    .start = start,
    .stop = stop,
};

struct actor_ref mint_spawn(struct actor *parent, const struct mint_options *options)
{
    struct mint_options *copy = mem_zalloc(sizeof *copy);
    *copy = *options;
    const struct actor_options spawn = {"main", .child = true, .args = copy, .free_args = free};
    return actor_spawn(parent, &mint_kind, &spawn);
}

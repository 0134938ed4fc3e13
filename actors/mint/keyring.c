/* berth's own signing keys. */
#include "actors/mint/state.h"
#include "actors/store/store.h"
#include "runtime/base/text.h"

#define SECRET_NAME "berth-signing-keys"
#define SECRET_KEYS "keys.pem"

struct new_key {
    struct message head;
    bool rotates;
    struct buf pem;
    struct berth_error err;
};

static void new_key_clear(struct message *message)
{
    struct new_key *key = (struct new_key *)message;
    buf_free(&key->pem);
    berth_error_clear(&key->err);
}

const struct message_type keyring_key_type = {"mint.key", sizeof(struct new_key),
                                              .clear = new_key_clear};

static void generate(void *job)
{
    struct new_key *key = job;
    jwt_key_generate_pem(&key->pem, &key->err);
}

static void await_new_key(struct mint_job *job)
{
    struct keyring *keyring = &job->mint->keyring;
    job_move(job, &keyring->waiting);
    if (keyring->making)
        return;
    keyring->making = true;
    struct new_key *key = message_new(&keyring_key_type);
    key->rotates = job->request->verb == MINT_ROTATE;
    actor_work(job->mint->self, generate, key);
}

/* All who waited read the keys again, which may be another replica's. Every rotation must push one
 * key out, so this ends only the one that the key was made for, and only if it was stored. */
static void on_stored(struct actor *self, void *context UNUSED, void *reply,
                      const struct berth_error *err)
{
    struct keyring *keyring = &((struct mint *)actor_state(self))->keyring;
    struct mint_request *first =
        CONTAINER_OF(keyring->waiting.first, struct mint_job, node)->request;
    bool is_stored = err == NULL && ((struct store_objects *)reply)->outcomes[0] != STORE_CONFLICT;
    if (is_stored && first->verb == MINT_ROTATE)
        first->verb = MINT_PUBLISH;
    keyring->making = false;
    list_each(node, &keyring->waiting) {
        struct mint_job *job = CONTAINER_OF(node, struct mint_job, node);
        if (err != NULL)
            job_fail(job, err);
        else
            keyring_load(job);
    }
}

void keyring_on_key(struct actor *self, void *message)
{
    const struct mint *mint = actor_state(self);
    struct new_key *key = message;
    if (key->err.reason != NULL) {
        on_stored(self, NULL, NULL, &key->err);
        return;
    }
    if (key->rotates && mint->keyring.keys.count > 0)
        jwt_key_write_pem(&key->pem, &mint->keyring.keys.items[0]);
    json_t *secret = object_skeleton(KIND_SECRET, NULL, SECRET_NAME);
    json_object_set_new(secret, "spec", json_pack("{s:s}", SECRET_KEYS, key->pem.data));
    bool replaces = key->rotates && mint->keyring.version != NULL;
    if (replaces)
        json_set_text(json_object_get(secret, "metadata"), "resourceVersion",
                      mint->keyring.version);
    void *write = store_write_add(store_write(), replaces ? STORE_APPLY : STORE_CREATE, secret);
    actor_ask(self, mint->options->store, write, STORE_TIMEOUT_MS, on_stored, NULL);
}

/* `stored` may be NULL. */
static int adopt(struct keyring *keyring, const struct object *stored, struct berth_error *err)
{
    mem_set(&keyring->version, stored != NULL ? stored->version : NULL);
    if (stored != NULL && keyring->stored != NULL &&
        json_equal(stored->spec, keyring->stored->spec))
        return 0;
    jwt_keys_free(&keyring->keys);
    object_drop(&keyring->stored);
    const char *pem = stored != NULL ? json_get_text(stored->spec, SECRET_KEYS) : NULL;
    if (stored != NULL && jwt_keys_read_pem(pem != NULL ? pem : "", &keyring->keys, err) < 0) {
        jwt_keys_free(&keyring->keys);
        return berth_fail(err, BERTH_REASON_INTERNAL, SECRET_KEYS " in " SECRET_NAME ": %s",
                          err->message);
    }
    keyring->stored = object_hold(stored);
    return 0;
}

static void on_read(struct actor *self UNUSED, void *context, void *reply,
                    const struct berth_error *cause)
{
    struct mint_job *job = context;
    const struct store_objects *found = reply;
    enum mint_verb verb = job->request->verb;
    AUTO(berth_error_clear) struct berth_error err = {0};
    if (cause != NULL)
        job_fail(job, cause);
    else if (adopt(&job->mint->keyring, found->count > 0 ? found->items[0] : NULL, &err) < 0 &&
             verb != MINT_ROTATE)
        job_fail(job, &err);
    else if (verb == MINT_ROTATE || (found->count == 0 && verb != MINT_IDENTIFY))
        await_new_key(job);
    else
        job_has_keyring(job);
}

void keyring_load(struct mint_job *job)
{
    const struct mint *mint = job->mint;
    job_move(job, &job->mint->jobs);
    actor_ask(mint->self, mint->options->store, store_read(KIND_SECRET, "", SECRET_NAME, NULL),
              STORE_TIMEOUT_MS, on_read, job);
}

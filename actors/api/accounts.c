#include "actors/api/accounts.h"

#include <stdlib.h>

#include "actors/api/request.h"
#include "actors/store/store.h"
#include "proto/resource/runtime.h"
#include "runtime/base/text.h"

static void review_clear(struct message *message)
{
    free(((struct account_review *)message)->token);
}

static void account_clear(struct message *message)
{
    struct account *account = (struct account *)message;
    free(account->namespace);
    free(account->name);
    free(account->uid);
    strlist_free(&account->runtimes);
    strlist_free(&account->workspaces);
}

const struct message_type account_review_type = {"account.review", sizeof(struct account_review),
                                                 .clear = review_clear};
const struct message_type account_type = {"account", sizeof(struct account),
                                          .clear = account_clear};

struct account *account_new(const char *namespace, const char *name, const char *uid)
{
    struct account *account = message_new(&account_type);
    account->namespace = mem_strdup(namespace);
    account->name = mem_strdup(name);
    account->uid = mem_strdup(uid);
    return account;
}

/* A runtime for which nothing names a ServiceAccount admits none: not even its namespace's
 * `default`, which every pod there may have. */
static void on_runtimes(struct api_request *request, void *reply)
{
    const struct store_objects *runtimes = reply;
    struct account *account = request->account;
    for (size_t i = 0; i < runtimes->count; i++) {
        struct agent_runtime runtime;
        if (runtime_decode(runtimes->items[i], &runtime, NULL) == 0 &&
            (runtime.service_account != NULL
                 ? text_equal(runtime.service_account, account->name)
                 : strlist_has(&account->workspaces, runtime.workspace)))
            strlist_add(&account->runtimes, runtimes->items[i]->name);
    }
    request_authenticated(request);
}

static void on_workspaces(struct api_request *request, void *reply)
{
    const struct store_objects *workspaces = reply;
    struct account *account = request->account;
    for (size_t i = 0; i < workspaces->count; i++) {
        const struct object *workspace = workspaces->items[i];
        if (text_equal(json_get_text(workspace->spec, "runtimeServiceAccountName"), account->name))
            strlist_add(&account->workspaces, workspace->name);
    }
    request_store(request, store_read(KIND_RUNTIME, account->namespace, NULL, NULL), on_runtimes);
}

static void on_reviewed(struct api_request *request, void *reply UNUSED)
{
    request->account = actor_keep(request->api->self);
    request_store(request, store_read(KIND_WORKSPACE, NULL, NULL, NULL), on_workspaces);
}

void accounts_authenticate(struct api_request *request, const char *token)
{
    struct account_review *review = message_new(&account_review_type);
    review->token = mem_strdup(token);
    request_ask(request, request->api->options->reviewer, review, on_reviewed);
}

/* The runtime that it means when it names none, or NULL. */
static const char *usual_runtime(const struct account *account)
{
    if (account->runtimes.count == 1)
        return account->runtimes.items[0];
    return strlist_has(&account->runtimes, BERTH_DEFAULT_NAME) ? BERTH_DEFAULT_NAME : NULL;
}

int account_confine(const struct account *account, struct sandbox_key *key, struct berth_error *err)
{
    if (key->namespace == NULL)
        key->namespace = mem_strdup(account->namespace);
    if (key->runtime == NULL)
        key->runtime = mem_strdup(usual_runtime(account));
    if (key->runtime != NULL && text_equal(key->namespace, account->namespace) &&
        strlist_has(&account->runtimes, key->runtime))
        return 0;

    if (account->runtimes.count == 0)
        return berth_fail(err, BERTH_REASON_FORBIDDEN,
                          "no AgentRuntime in the namespace %s runs as the ServiceAccount %s; name "
                          "it in one's spec.serviceAccountName",
                          account->namespace, account->name);
    AUTO(mem_free) char *runtimes = strlist_join(&account->runtimes, ", ");
    if (key->runtime == NULL)
        return berth_fail(err, BERTH_REASON_BAD_REQUEST,
                          "several runtimes run as the ServiceAccount %s; name one of %s",
                          account->name, runtimes);
    return berth_fail(err, BERTH_REASON_FORBIDDEN,
                      "the ServiceAccount %s may act only as %s, in the namespace %s",
                      account->name, runtimes, account->namespace);
}

void accounts_identify(struct api_request *request)
{
    const struct account *account = request->account;
    AUTO(berth_error_clear) struct berth_error err = {0};
    AUTO(sandbox_key_free) struct sandbox_key key = {0};
    if (account->runtimes.count == 0 && account_confine(account, &key, &err) < 0)
        request_fail(request, &err);
    else
        request_answer(request, 200,
                       json_pack("{s:s*, s:o, s:s, s:s, s:s}", "runtime", usual_runtime(account),
                                 "runtimes", json_from_strlist(&account->runtimes), "namespace",
                                 account->namespace, "serviceAccount", account->name, "subject",
                                 account->uid));
}

/* Callers in a cluster, who are known by their pods' ServiceAccounts. One may act as each runtime
 * of its namespace that runs as it. */
#pragma once

#include "proto/api/sandbox.h"
#include "runtime/actor/message.h"

struct api_request;

/* To the API's `reviewer`. Answered by `account`, or refused as the caller should be. */
struct account_review {
    struct message head;
    char *token;
};
extern const struct message_type account_review_type;

struct account {
    struct message head;
    char *namespace, *name, *uid;
    /* The API fills these in: the Workspaces that name it, and the runtimes that run as it. */
    struct strlist workspaces, runtimes;
};
extern const struct message_type account_type;

struct account *account_new(const char *namespace, const char *name, const char *uid);

/* Calls request_authenticated, or refuses the request. */
void accounts_authenticate(struct api_request *request, const char *token);
/* As request_confine. */
int account_confine(const struct account *account, struct sandbox_key *key,
                    struct berth_error *err);
/* Answers GET /v1/whoami. */
void accounts_identify(struct api_request *request);

/* What the providers that speak JSON over HTTP have in common. */
#pragma once

#include "actors/launcher/providers/provider.h"

enum {
    REST_HEADER_LIMIT = 8,
    REST_SLOW_S = 180, /* For an upload, or a request that waits for a sandbox to boot. */
    REST_GRACE_S = 15, /* How much longer than its command a request may take. */
    REST_WEEK_S = 7 * 24 * 60 * 60,
};

/* A URL, and the headers of every request at or under it. Its owner sets `call`, zeroes the rest,
 * and calls rest_close. */
struct rest {
    struct provider_call *call;
    struct buf url;
    struct http_header headers[REST_HEADER_LIMIT + 1];
    struct strlist values; /* Of the headers. */
};

/* Starts at `url`, less any final slash. */
void rest_open(struct rest *rest, const char *url);
void rest_close(struct rest *rest);
void rest_add_header(struct rest *rest, const char *name, const char *format, ...) PRINTF(3, 4);
/* Adds `literal` to the URL as it is, and then `text`, which may be NULL, percent-encoded. */
void rest_enter(struct rest *rest, const char *literal, const char *text);

struct rest_request {
    const char *method; /* NULL means GET, which is always repeatable. */
    const char *path;   /* Follows the URL as it is. May be NULL. */
    const json_t *json;
    const struct buf *body; /* In place of `json`. */
    const char *type;       /* Of `body`. */
    int timeout_s;          /* 0 for the usual. */
    bool repeatable;        /* These two are as in provider_request. */
    int tolerated;
};

int rest_send(const struct rest *rest, const struct rest_request *request,
              struct http_response *out, struct berth_error *err);
json_t *rest_fetch(const struct rest *rest, const struct rest_request *request,
                   struct berth_error *err);
/* For an answer that only acknowledges. It must be empty or JSON: a page from something on the
 * way does not show that the provider acted. */
int rest_tell(const struct rest *rest, const struct rest_request *request, struct berth_error *err);
/* Succeeds if it is gone already, and waits out a conflict with a change that is under way. */
int rest_delete(const struct rest *rest, const char *path, struct berth_error *err);

struct rest_search {
    const char *name;
    bool (*is_named)(const json_t *item, const char *name);
    const char *id_key;
};

/* Deletes URL/ID for each item of `list` that has the name. It trusts no filter of the provider's:
 * one that was ignored would list all of the account's sandboxes. */
int rest_delete_found(const struct rest *rest, const json_t *list, const struct rest_search *search,
                      struct berth_error *err);

struct rest_upload {
    const char *path;
    const char *text_field, *text; /* Optional. They come before the file. */
    const char *file_field;
    const struct buf *content;
};

/* Posts a file as multipart/form-data. */
int rest_upload(const struct rest *rest, const struct rest_upload *upload, struct berth_error *err);

/* How to read the progress of a sandbox or a command. A state in neither list is a passing one. */
struct rest_states {
    const char *subject; /* For errors: "sandbox". */
    const char *within;  /* The object that has the next two members, or NULL for the answer. */
    const char *key, *why_key;
    const char *const *good, *const *bad; /* Each ends in NULL. */
};

/* Polls the URL until the state is a good one, and returns that answer. */
json_t *rest_await(const struct rest *rest, const struct rest_states *states,
                   struct berth_error *err);

/* Records the lifetime that the provider granted, if it named one and that is shorter. */
void rest_lower_lifetime(struct provider_sandbox *sandbox, int64_t granted_s);
/* Takes the sandbox's id from a member of `answer`. A NULL answer has already set `err`. */
int rest_take_id(struct provider_sandbox *sandbox, const json_t *answer, const char *key,
                 struct berth_error *err);
/* Takes the exit status from a member that must be there. */
int rest_take_status(struct provider_result *result, const json_t *answer, const char *key,
                     struct berth_error *err);
/* Adds a member, if it is a string, to the output. */
void rest_take_output(struct provider_result *result, const json_t *answer, const char *key);

/* Each returns a new reference: an array of the words, or an object of the NAME=VALUE pairs. */
json_t *rest_words(const char *const *words);
json_t *rest_env(const char *const *env);
/* Sets a member to `amount` in whole units, rounded up, unless that is 0. */
void rest_set_units(json_t *object, const char *key, int64_t amount, int64_t unit);

/* AF_INET or AF_INET6 for an address, and AF_UNSPEC for a name. */
int rest_host_family(const char *host);
/* Fails as ClassRefused: the network cannot be narrowed to `endpoint`, for the reason `why`. */
int rest_refuse_host(const struct endpoint *endpoint, const char *why, struct berth_error *err);

/* A client of a service, as an agent is one. It keeps its connection, blocks, and checks every
 * answer. Each belongs to one thread at a time. */
#pragma once

#include "proto/api/sandbox.h"

struct caller;

struct caller *caller_open(const char *address);
void caller_close(struct caller **caller); /* NULL is fine. */
/* Its sessions are in that namespace, which must outlast it, and no longer in the default one. */
void caller_enter(struct caller *caller, const char *namespace);

/* Takes `body`, and returns a new reference to the answer, or NULL if that is empty. */
json_t *caller_post(struct caller *caller, const char *path, json_t *body);
json_t *caller_get(struct caller *caller, const char *path);

/* A session is named by a group and a number. The caller frees the grant, which is Bound. */
struct claim_grant caller_acquire(struct caller *caller, const char *group, size_t number);
void caller_release(struct caller *caller, const char *group, size_t number);

/* Has the sandbox's shell work out a sum, by one MCP request. */
void caller_bash(struct caller *caller, const struct claim_grant *grant, size_t number);

/* A browser's storage state, as Playwright and agent-browser save it:
 *
 *     {cookies: [{name, value, domain, path, expires, httpOnly, secure, sameSite}],
 *      origins: [{origin, localStorage: [{name, value}], sessionStorage: [{name, value}]}]}
 *
 * It stays JSON, since it is only passed on. No error quotes any of it. */
#pragma once

#include "proto/redact/scrubber.h"
#include "runtime/base/json.h"

#define BERTH_REASON_BAD_STORAGE_STATE "BadStorageState"

enum {
    STORAGE_STATE_LIMIT = 4 << 20
};

/* Returns a state that has all of those members, `sameSite` aside, and no others. */
json_t *storage_state_parse(const char *bytes, size_t length, struct berth_error *err);

/* Adds the cookies and origins of `more`. */
void storage_state_extend(json_t *state, const json_t *more);
/* Takes the cookies of `latest`, and its storage for the origins that `state` has. */
void storage_state_update(json_t *state, const json_t *latest);
/* Has the scrubber hide each of its values. */
int storage_state_hide(const json_t *state, struct scrubber *scrubber, struct berth_error *err);

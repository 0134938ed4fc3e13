/* The proof that berth wrote a claim: the chart's admission policy, which lets nobody else write
 * one with a mount or Connections, was in force and unaltered when the claim was created. */
#pragma once

#include "runtime/base/json.h"

enum {
    /* An API server takes up a policy within about a second, and its times are whole seconds. */
    KUBE_ADMISSION_MARGIN_MS = 3000
};

/* The policy's spec, for an operator that is that user. */
json_t *kube_admission_spec(const char *username);

/* When the later of the two was created, if `binding` enforces `policy` on every claim and neither
 * has ever been changed; otherwise 0. `policy` may be NULL. */
int64_t kube_admission_since(const json_t *spec, const json_t *policy, const json_t *binding);

/* Fails as Forbidden, with the cause, unless such a time proves a claim created at `created_ms`. */
int kube_admission_check(int64_t since_ms, int64_t created_ms, struct berth_error *err);

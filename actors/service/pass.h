/* The tokens that links present. A service has one secret. A pass is made from it and a subject,
 * and is good for that subject alone, with any reconciler that has the secret. Nothing is stored.
 *
 * A subject is a role's name, or proxy/NAMESPACE/NAME/UID for the proxy of one claim. */
#pragma once

#include "runtime/base/error.h"

bool pass_subject_is_claim(const char *subject);

/* The caller frees each result. */

char *pass_claim_subject(const char *namespace, const char *name, const char *uid);
/* SUBJECT:SIGNATURE */
char *pass_make(const char *secret, const char *subject);
/* What a pass says that it is for, unchecked; NULL if `token` is a secret. */
char *pass_subject(const char *token);
/* The subject of a pass; refused as Forbidden if `secret` did not make it. */
char *pass_check(const char *secret, const char *pass, struct berth_error *err);

/* Reads a file that holds a secret or a pass. Blocks. */
char *pass_read_file(const char *path, struct berth_error *err);
/* The secret of a state directory, which whoever asks first makes. Blocks. */
char *pass_state_secret(const char *state_dir, struct berth_error *err);

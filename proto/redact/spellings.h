/* The forms in which a secret comes back, as patterns for a matcher. */
#pragma once

#include "runtime/base/strlist.h"

#define JWT_START "eyJ" /* {" in Base64. */

/* Adds the secret as it is, and in Base64 of either alphabet wherever it lies in the encoded data;
 * and each of those as the common encoders escape it for a URL, a JSON string or HTML. Also the
 * secret all in lower or in upper case, and a JWT's signature alone.
 *
 * A Base64 digit that mixes the secret's first or last bits with a neighbour's stays visible. A
 * secret of under five bytes is not looked for in Base64, where it would match by chance. */
void spellings_add(struct strlist *patterns, const char *secret);
/* Only the Base64 of those, in the standard alphabet and unescaped. */
void spellings_add_base64(struct strlist *patterns, const char *secret);

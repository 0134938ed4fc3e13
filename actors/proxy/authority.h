/* Stands in for origins: issues their certificates from a claim's CA, and keeps the latest. */
#pragma once

#include "actors/proxy/identity.h"
#include "runtime/io/tls.h"

struct authority;

/* Fails as BadRequest. */
struct authority *authority_new(const struct proxy_identity *identity, struct berth_error *err);
void authority_free(struct authority *authority); /* NULL is fine. */

/* The server's side of TLS as `host`, valid until the next call. Fails as TlsFailed if `authority`
 * is NULL or has expired. */
const struct tls *authority_serve(struct authority *authority, const char *host, int64_t now_ms,
                                  struct berth_error *err);

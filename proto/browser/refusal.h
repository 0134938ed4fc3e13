/* A proxy's refusal, as a model whose browser is signed in may read it.
 *
 * Refusals join a result after it has been scrubbed, and a page may have put the session's values
 * in what it asked for. So this leaves out the path, and each subdomain that could hold a value. */
#pragma once

/* `host` may be NULL. The caller frees the line. */
char *browser_refusal(const char *reason, const char *host);

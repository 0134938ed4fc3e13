/* A provider's own words, made fit for an error: printable, on one line, and short. Pure. */
#pragma once

#include <stddef.h>

/* Each says "(nothing)" for none. The caller frees the result. */
char *provider_quote(const char *bytes, size_t length);
char *provider_quote_text(const char *text); /* NULL is fine. */

/* The addresses that a browser is sent to. */
#pragma once

#include <stdint.h>

#include "runtime/base/error.h"

/* Returns the port of an http or https URL whose host every reader takes to be the same text, or 0
 * for about:blank. A policy compares that text, and a browser would rewrite upper case, escapes,
 * other alphabets and numbers such as 127.1, so those fail as BadRequest. */
int browser_address_check(const char *url, struct berth_error *err);

/* Whether all of `url` fits the pattern, in which a star is any text. A fragment need not fit. */
bool browser_address_matches(const char *pattern, const char *url);

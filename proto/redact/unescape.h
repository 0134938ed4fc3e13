/* Reads one escape of a URL, of HTML or of a quoted string, as leniently as browsers do. */
#pragma once

#include "runtime/base/buf.h"

/* If `text` begins with an escape, appends what it stands for and returns its length; otherwise 0.
 * What it appends is shorter than the escape, and never NUL.
 *
 *     %41    &#65;  &#x41;  &amp;    \u0041  \x41  \n  \/    \ud83d\ude00 */
size_t unescape_one(const char *text, struct buf *out);

/* A user's text, as an error message quotes it. */
#pragma once

/* Text that is copied from a web page has these. They look like spaces, so an excerpt escapes them.
 */
#define NO_BREAK_SPACE "\xc2\xa0"

enum {
    EXCERPT_LIMIT = 64
};

struct excerpt {
    char text[4 * EXCERPT_LIMIT + sizeof "\"\"..."];
};

/* In double quotes and printable. "..." follows if it was cut at EXCERPT_LIMIT bytes. */
struct excerpt excerpt(const char *text);

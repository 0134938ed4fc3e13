/* A user's text, as an error message quotes it. */
#pragma once

enum {
    EXCERPT_LIMIT = 64
};

struct excerpt {
    char text[4 * EXCERPT_LIMIT + sizeof "\"\"..."];
};

/* In double quotes and printable. "..." follows if it was cut at EXCERPT_LIMIT bytes. */
struct excerpt excerpt(const char *text);

/* How berth-browser was told to work. */
#pragma once

#include "runtime/base/strlist.h"

struct settings {
    const char *agent, *chromium; /* The two programs. */
    const char *proxy;            /* NULL for none. */
    const char *trusted;          /* A file of CA certificates, or NULL. */

    struct strlist states; /* Files. With none, the browser is anonymous. */
    bool states_are_sent;  /* berth delivers them, so they may be on their way. */
    struct strlist signed_out_urls;
    bool allow_screenshots;
};

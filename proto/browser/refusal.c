#include "proto/browser/refusal.h"

#include <string.h>

#include "proto/egress/reasons.h"
#include "proto/redact/scrubber.h"
#include "runtime/base/text.h"

/* Keeps the last two labels, and the short ones before them. */
static char *mask_host(const char *host)
{
    const char *scheme_end = strstr(host, "://");
    const char *name = scheme_end != NULL ? scheme_end + strlen("://") : host;
    const char *kept = name;
    for (const char *label = name, *dot;
         (dot = strchr(label, '.')) != NULL && strchr(dot + 1, '.') != NULL; label = dot + 1)
        if (dot - label >= SCRUBBER_SHORTEST)
            kept = dot;
    return mem_format("%.*s%s%s", (int)(name - host), host, kept != name ? "*" : "", kept);
}

char *browser_refusal(const char *reason, const char *host)
{
    AUTO(mem_free) char *shown = mask_host(host != NULL ? host : "a host");
    AUTO(mem_free) char *advice = NULL;
    if (text_equal(reason, BERTH_REASON_HOST_NOT_ALLOWED))
        advice = mem_format("; allow it with --allow %s, or in a Connection's spec.hosts", shown);
    else if (text_equal(reason, BERTH_REASON_REQUEST_NOT_ALLOWED))
        advice = mem_strdup("; allow it in its Connection's spec.rules");
    return mem_format("%s: a request to %s did not get through%s. While the browser is signed in, "
                      "only `berth audit` tells more",
                      reason, shown, advice != NULL ? advice : "");
}

#include "proto/egress/settings.h"

#include "runtime/base/text.h"

void egress_settings_add(struct egress_settings *settings, const struct egress_settings *more)
{
    strlist_add_all(&settings->allow_private, &more->allow_private);
    if (more->upstream_ca != NULL) {
        AUTO(mem_free) char *own = settings->upstream_ca;
        settings->upstream_ca = mem_format("%s%s", own != NULL ? own : "", more->upstream_ca);
    }
    if (settings->upstream_proxy == NULL)
        settings->upstream_proxy = mem_strdup(more->upstream_proxy);
}

bool egress_settings_equal(const struct egress_settings *a, const struct egress_settings *b)
{
    return strlist_equal(&a->allow_private, &b->allow_private) &&
           text_equal(a->upstream_ca, b->upstream_ca) &&
           text_equal(a->upstream_proxy, b->upstream_proxy);
}

void egress_settings_free(struct egress_settings *settings)
{
    strlist_free(&settings->allow_private);
    mem_free(&settings->upstream_ca);
    mem_free(&settings->upstream_proxy);
}

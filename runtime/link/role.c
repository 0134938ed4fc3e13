/* What a peer's role allows. */
#include "runtime/link/connection.h"

enum {
    SHOWN = 100 /* Bytes of a name that the peer chose, in an error. */
};

void role_copy(struct link_role *to, const struct link_role *from)
{
    *to = (struct link_role){mem_strdup(from->name), .sends = from->sends,
                             .receives = from->receives};
    strlist_add_all(&to->finds, &from->finds);
}

void link_role_free(struct link_role *role)
{
    mem_free(&role->name);
    strlist_free(&role->finds);
}

const struct wire_type *role_sends(const struct link_role *role, const msgpack_object *name,
                                   struct berth_error *err)
{
    for (const struct wire_type *const *wire = role->sends; wire != NULL && *wire != NULL; wire++) {
        if (codec_is_text(name, (*wire)->type->name))
            return *wire;
    }
    const msgpack_object_str *text = &name->via.str;
    berth_fail(err, BERTH_REASON_FORBIDDEN, "role %s may not send %.*s", role->name,
               text->size < SHOWN ? (int)text->size : SHOWN, text->ptr);
    return NULL;
}

const struct wire_type *role_receives(const struct link_role *role, const struct message_type *type,
                                      struct berth_error *err)
{
    const struct wire_type *const *wire = role->receives;
    for (; wire != NULL && *wire != NULL; wire++) {
        if ((*wire)->type == type)
            return *wire;
    }
    berth_fail(err, BERTH_REASON_FORBIDDEN, "role %s may not be sent it", role->name);
    return NULL;
}

int role_finds(const struct link_role *role, const char *kind, const char *name,
               struct berth_error *err)
{
    AUTO(mem_free) char *path = mem_format("%s/%s", kind, name);
    /* A kind with a slash would pass for a KIND/NAME, and reach the longer names under it. */
    if (strchr(kind, '/') == NULL &&
        (strlist_has(&role->finds, kind) || strlist_has(&role->finds, path)))
        return 0;
    return berth_fail(err, BERTH_REASON_FORBIDDEN, "role %s may not find %.*s", role->name, SHOWN,
                      path);
}

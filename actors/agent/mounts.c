#include "actors/agent/mounts.h"

#include <stdlib.h>

#include "actors/audit/audit.h"
#include "actors/content/content.h"
#include "proto/reasons.h"

enum {
    RESOLVE_TIMEOUT_MS = 10 * 1000
};

struct pending_mount {
    struct list_node node;
    struct list *list;
    const struct plane *plane;
    const struct agent_config *config;
    struct sandbox_request *request;
};

static void pending_free(struct pending_mount *pending)
{
    list_remove(pending->list, &pending->node);
    agent_config_drop(&pending->config);
    message_free(pending->request);
    free(pending);
}

static const struct mount_role *authorize(const struct agent_config *config,
                                          const struct sandbox_request *request, const char *role,
                                          const char *workspace, struct berth_error *err)
{
    const struct catalog_entry *entry = agent_config_admit(config, request->handle, err);
    if (entry == NULL)
        return NULL;
    return mount_authorize(entry->sandbox, role, &request->person, workspace, err);
}

static struct audit_entry describe(const struct agent_config *config,
                                   const struct sandbox_request *request,
                                   const struct berth_error *refusal)
{
    return (struct audit_entry){
        .kind = AUDIT_MOUNT,
        .verdict = refusal->reason == NULL ? AUDIT_ALLOW : AUDIT_DENY,
        .namespace = (char *)config->object->namespace,
        .runtime = (char *)config->object->name,
        .session = request->session,
        .handle = request->handle,
        .user = request->person.user,
        .role = request->mount.role,
        .reason = refusal->reason,
        .message = refusal->message,
    };
}

static void refuse(struct actor *self, struct pending_mount *pending, const struct berth_error *err)
{
    const struct audit_entry entry = describe(pending->config, pending->request, err);
    audit_send(self, pending->plane->audit, &entry);
    actor_refuse_with(self, pending->request->head.reply_to, err);
    pending_free(pending);
}

static void on_resolved(struct actor *self, void *context, void *reply,
                        const struct berth_error *err)
{
    struct pending_mount *pending = context;
    if (err != NULL) {
        refuse(self, pending, err);
        return;
    }
    pending->request->mount.directory = mem_take(&((struct content_resolved *)reply)->path);
    actor_send(self, actor_self(self), mem_take(&pending->request));
    pending_free(pending);
}

bool mounts_are_settled(const struct agent_config *config, const struct sandbox_request *request)
{
    const struct mount *mount = &request->mount;
    return mount->role == NULL ||
           (mount->directory != NULL &&
            authorize(config, request, mount->role, config->runtime.workspace, NULL) != NULL);
}

void mounts_resolve(struct actor *self, struct list *list, const struct plane *plane,
                    const struct agent_config *config)
{
    struct pending_mount *pending = mem_zalloc(sizeof *pending);
    *pending = (struct pending_mount){.list = list,
                                      .plane = plane,
                                      .config = agent_config_hold(config),
                                      .request = actor_keep(self)};
    list_append(list, &pending->node);

    const struct mount *mount = &pending->request->mount;
    const char *workspace = config->runtime.workspace;
    AUTO(berth_error_clear) struct berth_error err = {0};
    const struct mount_role *role =
        authorize(config, pending->request, mount->role, workspace, &err);
    char *path = role != NULL ? mount_fill(role, &mount->params, &err) : NULL;
    if (path == NULL) {
        refuse(self, pending, &err);
        return;
    }
    struct content_resolve *resolve = message_new(&content_resolve_type);
    resolve->base = mem_format("%s/%s", workspace, config->object->namespace);
    resolve->path = path;
    actor_ask(self, plane->content, resolve, RESOLVE_TIMEOUT_MS, on_resolved, pending);
}

void mounts_abandon(struct actor *self, struct list *list)
{
    list_each(node, list) {
        struct pending_mount *pending = CONTAINER_OF(node, struct pending_mount, node);
        actor_refuse(self, pending->request->head.reply_to, REASON_ASK_AGAIN,
                     "the agent has stopped");
        pending_free(pending);
    }
}

static int judge(const struct agent_config *config, const struct claim_record *claim,
                 const struct sandbox_request *request, struct berth_error *err)
{
    const struct mount *wanted = request->mount.role != NULL ? &request->mount : &claim->spec.mount;
    const struct mount_role *role =
        authorize(config, request, wanted->role, claim->spec.workspace_ref, err);
    if (role == NULL)
        return -1;
    if (mount_equal(wanted, &claim->spec.mount))
        return 0;
    AUTO(mem_free) char *path = mount_fill(role, &wanted->params, err);
    if (path == NULL)
        return -1;
    return berth_fail(err, BERTH_REASON_MOUNT_CONFLICT,
                      "the session already holds %s with %s mount; release it first",
                      claim->spec.handle, claim->spec.mount.role != NULL ? "another" : "no");
}

int mounts_check(struct actor *self, const struct plane *plane, const struct agent_config *config,
                 const struct claim_record *claim, const struct sandbox_request *request,
                 struct berth_error *err)
{
    if (request->mount.role == NULL && claim->spec.mount.role == NULL)
        return 0;
    int outcome = judge(config, claim, request, err);
    struct audit_entry entry = describe(config, request, err);
    entry.claim = claim->name;
    if (outcome == 0) {
        entry.role = claim->spec.mount.role;
        entry.path = claim->spec.mount.directory;
    }
    audit_send(self, plane->audit, &entry);
    return outcome;
}

/* Where a mount's path leads. The answer may be stale at once, so whoever uses it follows no link.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "actors/content/state.h"
#include "proto/names.h"
#include "proto/reasons.h"
#include "proto/resource/mount.h"
#include "runtime/base/text.h"

struct resolution {
    struct task task;
    struct content_resolved *reply;
};

/* Appends a name to a path that holds no link, and keeps it so. What is missing is taken as it is.
 */
static int descend(char **path, const char *name)
{
    AUTO(mem_free) char *next = mem_format("%s/%s", *path, name);
    struct stat status;
    bool missing = lstat(next, &status) < 0 && errno == ENOENT;
    free(*path);
    *path = missing ? mem_take(&next) : realpath(next, NULL);
    return missing || (*path != NULL && stat(*path, &status) == 0 && S_ISDIR(status.st_mode)) ? 0
                                                                                              : -1;
}

static int run(struct task *task)
{
    const struct content_resolve *request = (const struct content_resolve *)task->request;
    AUTO(mem_free) char *root = realpath(task->layout.path, NULL);
    if (root == NULL)
        return berth_fail_errno(&task->err, BERTH_REASON_WORKSPACE, "open %s", task->layout.path);
    AUTO(mem_free) char *base = mem_format("%s/%s", root, request->base);
    AUTO(mem_free) char *path = mem_strdup(base);
    AUTO(mem_free) char *names = mem_strdup(request->path);

    /* One refusal for all of these, so that a link tells nothing of what lies outside. */
    for (char *rest = names; rest != NULL;) {
        if (descend(&path, strsep(&rest, "/")) < 0 || !path_is_within(path, base) ||
            text_equal(path, base))
            return berth_fail(&task->err, BERTH_REASON_MOUNT_NOT_GRANTED,
                              "the mount's path \"%s\" does not lead to a directory inside the "
                              "Workspace's content",
                              request->path);
    }
    struct content_resolved *reply = ((struct resolution *)task)->reply;
    reply->path = mem_strdup(path + strlen(base) + 1);
    return mount_check_path(reply->path, &task->err);
}

static enum task_next finish(struct actor *self, struct task *task)
{
    content_answer(self, task, task->err.reason, &((struct resolution *)task)->reply);
    return TASK_DONE;
}

static void clear(struct task *task)
{
    message_free(((struct resolution *)task)->reply);
}

void content_on_resolve(struct actor *self, void *message UNUSED)
{
    static const struct task_kind kind = {sizeof(struct resolution), run, finish, clear};
    struct resolution *resolution = task_new(&kind, LANE_QUICK, NULL);
    resolution->reply = message_new(&content_resolved_type);
    content_accept(self, &resolution->task);
}

#include "tools/codegen/workspace.h"

#include <fcntl.h>
#include <unistd.h>

#include "proto/reasons.h"
#include "runtime/base/fd.h"

enum {
    SEEN_LIMIT = 65536 /* Past it, the oldest must be read again. */
};

void workspace_mark_seen(struct workspace *workspace, const struct place *place)
{
    pthread_mutex_lock(&workspace->seen_lock);
    struct map *seen = &workspace->seen;
    map_remove(seen, place->path);
    if (seen->entries.count == SEEN_LIMIT)
        map_remove(seen, CONTAINER_OF(seen->entries.first, struct map_entry, order)->key);
    map_put(seen, place->path, workspace);
    pthread_mutex_unlock(&workspace->seen_lock);
}

bool workspace_has_seen(struct workspace *workspace, const struct place *place)
{
    pthread_mutex_lock(&workspace->seen_lock);
    bool seen = map_get(&workspace->seen, place->path) != NULL;
    pthread_mutex_unlock(&workspace->seen_lock);
    return seen;
}

int workspace_open(struct workspace *workspace, struct berth_error *err)
{
    *workspace = (struct workspace){
        .fd = open(".", O_PATH | O_CLOEXEC),
        .path = getcwd(NULL, 0),
        .writing = PTHREAD_MUTEX_INITIALIZER,
        .seen_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (workspace->fd < 0 || workspace->path == NULL ||
        fstat(workspace->fd, &workspace->identity) < 0)
        return berth_fail_errno(err, BERTH_REASON_WORKSPACE, "cannot open the workspace");
    return 0;
}

void workspace_close(struct workspace *workspace)
{
    fd_close(&workspace->fd);
    mem_free(&workspace->path);
    map_free(&workspace->seen);
}

/* The content actor: the directories that claims work in, and the sync-back of their work.
 *
 * Paths are relative to the content root, but for `from`. Requests that name one directory are
 * carried out one at a time, in order, and any of them may be repeated. */
#pragma once

#include "runtime/actor/system.h"
#include "runtime/base/strlist.h"
#include "runtime/link/wire.h"

#define CONTENT_KIND "content"

/* `root` is absolute. It has a thread of its own. */
struct actor_ref content_spawn(struct actor_system *system, const char *root);

/* Follows the links in a mount's path, which has passed mount_check_path, and checks where they
 * lead. Answered by `content_resolved`; refused as MountNotGranted. */
struct content_resolve {
    struct message head;
    char *base; /* WORKSPACE/NAMESPACE */
    char *path; /* From there. It need not exist. */
};
extern const struct message_type content_resolve_type;

struct content_resolved {
    struct message head;
    char *path; /* From `base`. */
};
extern const struct message_type content_resolved_type;

/* Makes a directory ready, durably. Answered by `content_prepared`; refused as WorkspaceFailed. */
struct content_prepare {
    struct message head;
    char *directory;
    /* It must start empty: whatever has its name is set aside, and swept later. Otherwise it is
     * used as it is, and made only if it is missing. */
    bool fresh;
    bool mounted;  /* It lies among the results, and is neither fresh nor ever discarded. */
    char *from;    /* Or NULL. An absolute path that is copied in, if the directory is made. */
    char *lineage; /* Names the session and handle, for `previous_work`. */
    /* Or NULL. The directory is a warm sandbox's, and stands in for this one, which `fresh` is
     * about. It counts as newly made; but if this one would be used as it is, nothing is done. */
    char *in_place_of;
    /* Until it stops, `owner` is sent `content_over_limit` when the directory passes the limit. */
    struct actor_ref owner;
    int64_t size_limit;
};
extern const struct message_type content_prepare_type;

struct content_prepared {
    struct message head;
    char *path; /* Absolute. */
    /* If the directory was made: where the last discarded directory of this lineage was
     * published, if it was. */
    char *previous_work;
    bool made;     /* It has had no other use. */
    bool declined; /* `in_place_of` is there, and is to be used. */
};
extern const struct message_type content_prepared_type;

struct content_over_limit {
    struct message head;
    char *directory;
    int64_t size;
};
extern const struct message_type content_over_limit_type;

/* Removes a directory, if `owner` was the last to prepare it. It is not answered. */
struct content_discard {
    struct message head;
    char *directory;
    struct actor_ref owner;
};
extern const struct message_type content_discard_type;

/* Publishes a copy of a directory as `destination`, atomically and durably, in place of any
 * earlier copy there. Answered by `content_synced`; refused as SyncFailed, with nothing lost. */
struct content_sync {
    struct message head;
    char *directory;
    char *destination;
    bool discard;  /* Then removes the directory, in which nothing is running. */
    bool reusable; /* With `discard`: nothing can reach it any more, so it may serve another claim.
                    */
    bool if_empty; /* Declines, and changes nothing, unless it can discard with no copy. */
    char *lineage;
    /* Or NULL. Nothing runs in the directory, which stood in for this session's one. Unless it is
     * discarded, it is then given that name. */
    char *home;
};
extern const struct message_type content_sync_type;

struct content_synced {
    struct message head;
    bool declined;
    bool found; /* The directory was there. */
    /* `destination` holds its work. False for an empty directory, which leaves `destination`
     * alone; for a missing one, whether an earlier sync left `destination` there. */
    bool published;
    struct strlist skipped; /* "PATH: why", for the first CONTENT_SKIPPED_LIMIT entries left out. */
    size_t skipped_count;   /* Of them all. */
};
extern const struct message_type content_synced_type;

enum {
    CONTENT_SKIPPED_LIMIT = 100
};

/* Removes the directories of claims and sessions that have been out of use for `keep_ms`, and
 * what interrupted work left behind; never results. A directory's time out of use counts from the
 * first sweep that finds it so, and any prepare starts it anew. A warm sandbox's does not wait, if
 * it is empty. Answered by `content_swept`. */
struct content_sweep {
    struct message head;
    struct strlist in_use;
    int64_t now_ms, keep_ms;
};
extern const struct message_type content_sweep_type;
extern const struct wire_type content_sweep_wire;

struct content_swept {
    struct message head;
    int64_t next_ms; /* When the next of those that it kept expires; 0 if it kept none. */
};
extern const struct message_type content_swept_type;

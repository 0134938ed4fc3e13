#include "runtime/io/zoneinfo.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/fd.h"

enum {
    ZONE_FILE_LIMIT = 64 << 10
};

/* With no dots, a name cannot leave the database. The capital rules out `localtime`. */
static bool is_zone_name(const char *name)
{
    for (const char *at = name; *at != '\0'; at++) {
        if (!isalnum((unsigned char)*at) && strchr("/_+-", *at) == NULL)
            return false;
    }
    return isupper((unsigned char)*name);
}

bool zoneinfo_read(const char *name, struct buf *out)
{
    if (!is_zone_name(name))
        return false;
    const char *folder = getenv("TZDIR");
    if (folder == NULL || *folder == '\0')
        folder = "/usr/share/zoneinfo";
    AUTO(mem_free) char *path = mem_format("%s/%s", folder, name);
    return fd_read_file(AT_FDCWD, path, ZONE_FILE_LIMIT, out) == 0;
}

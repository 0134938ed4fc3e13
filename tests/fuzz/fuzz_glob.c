/* The input is a pattern, a line break and a path. What matches still does below a directory, once
 * the pattern allows for that. */
#include <assert.h>
#include <string.h>

#include "proto/codegen/glob.h"
#include "runtime/base/mem.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(mem_free) char *pattern = mem_strndup((const char *)data, size);
    char *path = strchr(pattern, '\n');
    if (path == NULL)
        return 0;
    *path++ = '\0';
    bool matches = glob_matches(pattern, path);
    if (!matches || pattern[0] == '/' || path[0] == '\0' || path[0] == '/' ||
        path[strlen(path) - 1] == '/')
        return 0;

    AUTO(mem_free) char *anywhere = mem_format("**/%s", pattern);
    AUTO(mem_free) char *deeper = mem_format("directory/%s", path);
    assert(glob_matches(anywhere, deeper));
    return 0;
}

#include "tools/berth/resource_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/limits.h"
#include "proto/resource/manifest.h"
#include "runtime/base/fd.h"
#include "runtime/base/text.h"

const struct flag filename_flag = {
    "filename",
    'f',
    .value = "PATH",
    .help = "A YAML or JSON file of resources, a directory of them, or - for stdin",
    .repeats = true,
};

static bool is_regular_file(const char *path)
{
    struct stat info;
    return !text_equal(path, "-") && !text_starts_with(path, "/dev/") && stat(path, &info) == 0 &&
           S_ISREG(info.st_mode);
}

/* The service has no directory of the caller's, so a Connection's file is named from the root. */
static int anchor_source(json_t *resource, const char *part, const char *path,
                         struct berth_error *err)
{
    json_t *source =
        json_object_get(json_object_get(json_object_get(resource, "spec"), part), "source");
    const char *file = json_get_text(source, "file");
    if (file == NULL || file[0] == '/')
        return 0;
    AUTO(mem_free) char *copy = mem_strdup(is_regular_file(path) ? path : ".");
    AUTO(mem_free) char *folder = realpath(dirname(copy), NULL);
    if (folder == NULL)
        return berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "cannot find the folder of %s",
                                file);
    AUTO(mem_free) char *whole = mem_format("%s/%s", folder, file);
    json_set_text(source, "file", whole);
    return 0;
}

static int load_file(const char *path, const char *namespace, json_t *out, struct berth_error *err)
{
    bool piped = text_equal(path, "-");
    const char *name = piped ? "stdin" : path;
    AUTO(buf_free) struct buf text = {0};
    int result = piped ? fd_read_all(STDIN_FILENO, LIMIT_RESOURCE_FILE, &text)
                       : fd_read_file(AT_FDCWD, path, LIMIT_RESOURCE_FILE, &text);
    if (result < 0 && errno == EFBIG)
        return berth_fail(err, BERTH_REASON_TOO_LARGE, "%s is past the limit of %d MiB; split it",
                          name, LIMIT_RESOURCE_FILE >> 20);
    if (result < 0)
        return berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "cannot read %s", name);
    size_t first = json_array_size(out);
    if (manifest_read(name, text.data, text.length, namespace, out, err) < 0)
        return -1;
    for (size_t i = first; i < json_array_size(out); i++)
        if (anchor_source(json_array_get(out, i), "credential", path, err) < 0 ||
            anchor_source(json_array_get(out, i), "browserSession", path, err) < 0)
            return -1;
    return 0;
}

static bool is_directory(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

/* Hidden files are editors' locks and macOS's ._ companions. */
static int is_resource_file(const struct dirent *entry)
{
    const char *extension = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && extension != NULL &&
           (strcasecmp(extension, ".yaml") == 0 || strcasecmp(extension, ".yml") == 0 ||
            strcasecmp(extension, ".json") == 0);
}

/* Appends `path`, or if it is a directory, the resource files in it. */
static int expand(const char *path, struct strlist *files, struct berth_error *err)
{
    if (text_equal(path, "-") || !is_directory(path)) {
        strlist_add(files, path);
        return 0;
    }
    AUTO(mem_free) struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_resource_file, alphasort);
    if (count < 0)
        return berth_fail_errno(err, BERTH_REASON_BAD_REQUEST, "cannot read %s", path);
    for (int i = 0; i < count; i++) {
        AUTO(mem_free)
        char *file =
            mem_format("%s%s%s", path, text_ends_with(path, "/") ? "" : "/", entries[i]->d_name);
        if (!is_directory(file))
            strlist_add(files, file);
        free(entries[i]);
    }
    return 0;
}

json_t *resource_files_load(const struct strlist *paths, const char *namespace,
                            struct berth_error *err)
{
    AUTO(strlist_free) struct strlist files = {0};
    for (size_t i = 0; i < paths->count; i++) {
        if (expand(paths->items[i], &files, err) < 0)
            return NULL;
    }
    AUTO(json_drop) json_t *resources = json_array();
    for (size_t i = 0; i < files.count; i++) {
        if (load_file(files.items[i], namespace, resources, err) < 0)
            return NULL;
    }
    if (paths->count > 0 && json_array_size(resources) == 0) {
        AUTO(mem_free) char *names = strlist_join(paths, ", ");
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "found no resources in %s", names);
        return NULL;
    }
    return json_incref(resources);
}

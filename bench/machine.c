#include "bench/machine.h"

#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <uv.h>

#include "runtime/base/text.h"

static json_t *processor_model(void)
{
    uv_cpu_info_t *processors;
    int count;
    if (uv_cpu_info(&processors, &count) < 0)
        return json_text("unknown");
    json_t *model = json_text(processors[0].model);
    uv_free_cpu_info(processors, count);
    return model;
}

static bool is_within(const char *path, const char *directory)
{
    size_t length = text_equal(directory, "/") ? 0 : strlen(directory);
    return strncmp(path, directory, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

/* That of the deepest and latest mount above the path; or NULL. */
static json_t *file_system(const char *given)
{
    AUTO(mem_free) char *path = given != NULL ? realpath(given, NULL) : NULL;
    FILE *mounts = path != NULL ? setmntent("/proc/self/mounts", "re") : NULL;
    if (mounts == NULL)
        return NULL;
    AUTO(mem_free) char *type = NULL;
    size_t deepest = 0;
    for (const struct mntent *mount; (mount = getmntent(mounts)) != NULL;) {
        if (is_within(path, mount->mnt_dir) && strlen(mount->mnt_dir) >= deepest) {
            deepest = strlen(mount->mnt_dir);
            mem_set(&type, mount->mnt_type);
        }
    }
    endmntent(mounts);
    return json_text(type);
}

json_t *machine_encode(const char *scratch)
{
    struct utsname system;
    uname(&system);
    int cgroups = access("/sys/fs/cgroup/cgroup.controllers", F_OK) == 0 ? 2 : 1;
    return json_pack("{s:o, s:i, s:s, s:I, s:s, s:o*, s:i, s:b}", "processor", processor_model(),
                     "processors", (int)uv_available_parallelism(), "architecture", system.machine,
                     "memoryBytes", (json_int_t)uv_get_total_memory(), "kernel", system.release,
                     "fileSystem", file_system(scratch), "cgroupVersion", cgroups, "root",
                     geteuid() == 0);
}

char *machine_describe(const json_t *machine)
{
    struct buf text = {0};
    buf_printf(&text, "%d processors (%s, %s), %.1f GiB, Linux %s, ",
               (int)json_get_int(machine, "processors", 0), json_get_text(machine, "processor"),
               json_get_text(machine, "architecture"),
               (double)json_get_int(machine, "memoryBytes", 0) / (1 << 30),
               json_get_text(machine, "kernel"));
    if (json_get_text(machine, "fileSystem") != NULL)
        buf_printf(&text, "%s, ", json_get_text(machine, "fileSystem"));
    buf_printf(&text, "cgroup v%d, as %s", (int)json_get_int(machine, "cgroupVersion", 0),
               json_get_bool(machine, "root", false) ? "root" : "an ordinary user");
    return buf_take(&text);
}

#include "tools/spawner/kernel.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/fd.h"
#include "runtime/base/text.h"

char *kernel_read(int dir, const char *path)
{
    AUTO(buf_free) struct buf text = {0};
    fd_read_file(dir, path, KERNEL_FILE_LIMIT, &text);
    return mem_strdup(buf_text(&text));
}

int kernel_write(const char *path, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *text = mem_vformat(format, args);
    va_end(args);

    AUTO(fd_close) int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd < 0 ? -1 : fd_write_all(fd, text, strlen(text));
}

int64_t kernel_number(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found != NULL ? strtoll(found + strlen(label), NULL, 10) : 0;
}

const struct dirent *kernel_next_entry(DIR *entries)
{
    for (const struct dirent *entry; entries != NULL && (entry = readdir(entries)) != NULL;) {
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            return entry;
    }
    return NULL;
}

void kernel_close_dir(DIR **entries)
{
    if (*entries != NULL)
        closedir(mem_take(entries));
}

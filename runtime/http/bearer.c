#include "runtime/http/bearer.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "runtime/base/fd.h"
#include "runtime/base/mem.h"

char *bearer_parse(const char *text, size_t length)
{
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    for (; length > 0 && isspace((unsigned char)*text); length--)
        text++;

    for (size_t i = 0; i < length; i++) {
        if (!isgraph((unsigned char)text[i]))
            return NULL;
    }
    return length > 0 ? mem_strndup(text, length) : NULL;
}

static char *read_again(const char *file)
{
    struct stat status;
    AUTO(buf_free) struct buf text = {0};
    if (file == NULL || stat(file, &status) < 0 || !S_ISREG(status.st_mode) ||
        fd_read_file(AT_FDCWD, file, BEARER_FILE_LIMIT, &text) < 0)
        return NULL;
    return bearer_parse(buf_text(&text), text.length);
}

char *bearer_authorization(const char *token, const char *file)
{
    AUTO(mem_free) char *newer = read_again(file);
    if (newer != NULL)
        token = newer;
    return token != NULL ? mem_format("Bearer %s", token) : NULL;
}

#include "runtime/base/mem.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *block)
{
    if (block == NULL) {
        fputs("berth: out of memory\n", stderr);
        abort();
    }
    return block;
}

void *mem_zalloc(size_t size)
{
    /* Not calloc, which passes by glibc's per-thread cache; the barrier keeps the compiler from
     * turning this back into one. */
    void *block = checked(malloc(size > 0 ? size : 1));
    __asm__("" : "+r"(block));
    return memset(block, 0, size);
}

void *mem_array(size_t count, size_t size)
{
    return checked(calloc(count > 0 ? count : 1, size));
}

void *mem_resize(void *array, size_t count, size_t size)
{
    return checked(reallocarray(array, count > 0 ? count : 1, size));
}

char *mem_strdup(const char *text)
{
    return text != NULL ? checked(strdup(text)) : NULL;
}

char *mem_strndup(const char *bytes, size_t length)
{
    char *copy = checked(malloc(length + 1));
    if (length > 0)
        memcpy(copy, bytes, length);
    copy[length] = '\0';
    return copy;
}

/* Most formats only join texts, which printf takes five times as long to do. Returns the length, or
 * -1 if the format has any conversion but %s, or the result does not fit. */
static int join(char *out, size_t room, const char *format, va_list args)
{
    size_t length = 0;
    while (*format != '\0') {
        const char *part = format++;
        size_t size = 1;
        if (*part == '%') {
            if (*format++ != 's' || (part = va_arg(args, const char *)) == NULL)
                return -1;
            size = strlen(part);
        }
        if (size >= room - length)
            return -1;
        if (size == 1)
            out[length] = *part;
        else
            memcpy(out + length, part, size);
        length += size;
    }
    return (int)length;
}

char *mem_vformat(const char *format, va_list args)
{
    /* vasprintf is slower, and leaves slack behind a short text. */
    char brief[256];
    va_list copy;
    va_copy(copy, args);
    int length = join(brief, sizeof brief, format, copy);
    va_end(copy);
    if (length < 0) {
        va_copy(copy, args);
        length = vsnprintf(brief, sizeof brief, format, copy);
        va_end(copy);
    }
    if (length >= 0 && (size_t)length < sizeof brief)
        return mem_strndup(brief, (size_t)length);

    char *text = NULL;
    return checked(vasprintf(&text, format, args) >= 0 ? text : NULL);
}

char *mem_format(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = mem_vformat(format, args);
    va_end(args);
    return text;
}

void mem_set(char **slot, const char *text)
{
    char *copy = mem_strdup(text);
    free(*slot);
    *slot = copy;
}

void *mem_take(void *slot)
{
    void *block;
    memcpy(&block, slot, sizeof block);
    memcpy(slot, &(void *){NULL}, sizeof block);
    return block;
}

void mem_free(void *slot)
{
    free(mem_take(slot));
}

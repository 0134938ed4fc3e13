/* Allocation and scope-bound cleanup. Sizes are bounded where input is read, so running out of
 * memory is not an error to handle: these functions abort, and never return NULL. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

/* Calls `cleanup` with the variable's address when it leaves scope:
 *     AUTO(mem_free) char *path = mem_format("%s/%s", dir, name); */
#define AUTO(cleanup_function) __attribute__((cleanup(cleanup_function), unused))
#define PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))
#define UNUSED __attribute__((unused))
#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

void *mem_zalloc(size_t size) __attribute__((returns_nonnull));
void *mem_array(size_t count, size_t size) __attribute__((returns_nonnull)); /* Zeroed. */
void *mem_resize(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

char *mem_strdup(const char *text); /* NULL stays NULL. */
char *mem_strndup(const char *bytes, size_t length) __attribute__((returns_nonnull));
char *mem_format(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));
char *mem_vformat(const char *format, va_list args) PRINTF(1, 0) __attribute__((returns_nonnull));

/* Replaces the owned string in *slot with a copy of `text`, which may be NULL. */
void mem_set(char **slot, const char *text);

/* Each takes the address of a pointer, and leaves NULL in it. */
void mem_free(void *slot);
void *mem_take(void *slot);

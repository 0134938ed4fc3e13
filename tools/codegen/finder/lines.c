#include "tools/codegen/finder/lines.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    GLANCE = 64 << 10, /* A NUL within so many bytes makes a whole file binary. */
    MESSAGE_SIZE = 256,
};

struct lines {
    pcre2_code *code;
    pcre2_match_data *match;
    bool first_only;
};

static int fail(int code, struct berth_error *err)
{
    PCRE2_UCHAR message[MESSAGE_SIZE];
    pcre2_get_error_message(code, message, sizeof message);
    return berth_fail(err, BERTH_REASON_BAD_REQUEST, "regex error: %s", (const char *)message);
}

struct lines *lines_new(const char *pattern, bool ignore_case, bool first_only,
                        struct berth_error *err)
{
    uint32_t flags = PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C |
                     (ignore_case ? PCRE2_CASELESS : 0);
    int cause;
    PCRE2_SIZE at;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, flags, &cause, &at, NULL);
    if (code == NULL) {
        fail(cause, err);
        return NULL;
    }
    struct lines *lines = mem_zalloc(sizeof *lines);
    *lines = (struct lines){code, pcre2_match_data_create(1, NULL), first_only};
    return lines;
}

void lines_free(struct lines **lines)
{
    if (*lines == NULL)
        return;
    pcre2_match_data_free((*lines)->match);
    pcre2_code_free((*lines)->code);
    mem_free(lines);
}

static bool begins_binary(int fd)
{
    char start[GLANCE];
    ssize_t length = pread(fd, start, sizeof start, 0);
    return length > 0 && memchr(start, '\0', (size_t)length) != NULL;
}

static int print_matches(const struct lines *lines, FILE *file, const char *name, bool remark,
                         struct berth_error *err)
{
    AUTO(mem_free) char *line = NULL;
    size_t room = 0;
    size_t offset = 0;
    bool binary = begins_binary(fileno(file));
    ssize_t taken;
    for (size_t number = 1; (remark || !binary) && (taken = getline(&line, &room, file)) > 0;
         number++, offset += (size_t)taken) {
        size_t length = (size_t)taken - (line[taken - 1] == '\n');
        binary |= memchr(line, '\0', length) != NULL;
        int found = pcre2_match(lines->code, (PCRE2_SPTR)line, length, 0, 0, lines->match, NULL);
        if (found == PCRE2_ERROR_NOMATCH)
            continue;
        if (found < 0)
            return fail(found, err);
        if (binary) {
            if (remark)
                puts("binary file matches");
            break;
        }
        printf("%s%c%zu:%zu:%.*s\n", name, '\0', number, offset, (int)length, line);
        if (lines->first_only)
            break;
    }
    return ferror(file) ? berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot be read") : 0;
}

int lines_print(struct lines *lines, int fd, const char *name, bool remark, struct berth_error *err)
{
    FILE *file = fdopen(fd, "r");
    if (file == NULL) {
        close(fd);
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot be read");
    }
    int status = print_matches(lines, file, name, remark, err);
    fclose(file);
    return status;
}

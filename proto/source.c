#include "proto/source.h"

int source_fail(struct berth_error *err, struct source source, size_t offset, const char *format,
                ...)
{
    size_t line = 1;
    size_t column = 1;
    for (size_t i = 0; i < offset && i < source.length; i++) {
        if (source.text[i] == '\n') {
            line++;
            column = 1;
        } else if ((source.text[i] & 0xc0) != 0x80) {
            column++;
        }
    }
    va_list args;
    va_start(args, format);
    AUTO(mem_free) char *message = mem_vformat(format, args);
    va_end(args);
    return berth_fail(err, BERTH_REASON_BAD_REQUEST, "line %zu, column %zu: %s", line, column,
                      message);
}

#include "proto/cel/scan.h"

#include <ctype.h>
#include <string.h>

bool scan_text(struct cel_text *rest, const char *wanted)
{
    size_t length = strlen(wanted);
    if (rest->length < length || memcmp(rest->bytes, wanted, length) != 0)
        return false;
    scan_skip(rest, length);
    return true;
}

bool scan_number(struct cel_text *rest, size_t fewest, size_t most, int *out)
{
    size_t count = 0;
    for (*out = 0; count < most && isdigit(scan_peek(rest)); count++) {
        *out = *out * 10 + (scan_peek(rest) - '0');
        scan_skip(rest, 1);
    }
    return count >= fewest;
}

bool scan_until(struct cel_text *rest, char mark, struct cel_text *out)
{
    const char *found = memchr(rest->bytes, mark, rest->length);
    *out = cel_slice(*rest, 0, found != NULL ? (size_t)(found - rest->bytes) : rest->length);
    scan_skip(rest, out->length + (found != NULL));
    return found != NULL;
}

#include "proto/resource/warm.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "proto/digest.h"
#include "proto/names.h"
#include "runtime/base/text.h"

#define PREFIX "warm-"
#define HEX "0123456789abcdef"

enum {
    POOL_DIGITS = 8,
    NUMBER_DIGITS = 16,
    POOL_END = sizeof PREFIX - 1 + POOL_DIGITS,
};

char *warm_name(const struct object *class, uint64_t number)
{
    const char *parts[] = {class->namespace, class->name};
    AUTO(mem_free) char *pool = digest_hex(parts, COUNT(parts), POOL_DIGITS);
    return mem_format(PREFIX "%s-%0*" PRIx64, pool, NUMBER_DIGITS, number);
}

char *warm_directory(const char *workspace, const char *namespace, const char *name)
{
    return mem_format("%s/%s/" PATH_SANDBOXES "/%s", workspace, namespace, name);
}

bool warm_is_name(const char *text)
{
    return text != NULL && text_starts_with(text, PREFIX) &&
           strspn(text + strlen(PREFIX), HEX) == POOL_DIGITS && text[POOL_END] == '-' &&
           strspn(text + POOL_END + 1, HEX) == NUMBER_DIGITS &&
           text[POOL_END + 1 + NUMBER_DIGITS] == '\0';
}

bool warm_same_pool(const char *name, const char *other)
{
    return strncmp(name, other, POOL_END) == 0 && warm_is_name(other);
}

const char *warm_adopted(const json_t *status)
{
    const char *name = json_get_text(status, "sandbox");
    if (name != NULL)
        return name;
    const char *rest = json_get_text(status, "directory");
    for (int level = 0; level < 2 && rest != NULL; level++)
        rest = strchr(rest, '/') != NULL ? strchr(rest, '/') + 1 : NULL;
    if (rest == NULL || !text_starts_with(rest, PATH_SANDBOXES "/"))
        return NULL;
    name = rest + strlen(PATH_SANDBOXES "/");
    return warm_is_name(name) ? name : NULL;
}

uint64_t warm_number(const char *name_or_directory)
{
    const char *dash = name_or_directory != NULL ? strrchr(name_or_directory, '-') : NULL;
    return dash != NULL ? strtoull(dash + 1, NULL, 16) : 0;
}

json_t *warm_figures_encode(const struct warm_figures *figures)
{
    return json_pack("{s:I, s:I, s:I, s:I}", "ready", (json_int_t)figures->ready, "starting",
                     (json_int_t)figures->starting, "adopted", (json_int_t)figures->adopted,
                     "missed", (json_int_t)figures->missed);
}

struct warm_figures warm_figures_decode(const json_t *json)
{
    return (struct warm_figures){
        .ready = (uint64_t)json_get_int(json, "ready", 0),
        .starting = (uint64_t)json_get_int(json, "starting", 0),
        .adopted = (uint64_t)json_get_int(json, "adopted", 0),
        .missed = (uint64_t)json_get_int(json, "missed", 0),
    };
}

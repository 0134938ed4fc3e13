#include "proto/api/refusals.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/base/text.h"

enum {
    LINE_LIMIT = 2048
};

void refusals_add(struct refusals *refusals, const char *line)
{
    size_t shown = strnlen(line, LINE_LIMIT);
    AUTO(buf_free) struct buf text = {0};
    text_add_printable(&text, line, shown, TEXT_ONE_LINE);
    buf_add_text(&text, line[shown] != '\0' ? "..." : "");
    if (strlist_has(&refusals->lines, text.data))
        return;
    if (refusals->lines.count < REFUSALS_LIMIT)
        strlist_add(&refusals->lines, text.data);
    else
        refusals->omitted++;
}

void refusals_free(struct refusals *refusals)
{
    strlist_free(&refusals->lines);
    refusals->omitted = 0;
}

json_t *refusals_encode(const struct refusals *refusals)
{
    return json_pack("{s:o, s:I}", "refusals", json_from_strlist(&refusals->lines), "omitted",
                     (json_int_t)refusals->omitted);
}

void refusals_describe(const json_t *answer, struct strlist *out)
{
    int64_t omitted = json_get_int(answer, "omitted", 0);
    json_get_strlist(answer, "refusals", out);
    if (omitted > 0)
        strlist_addf(out, "%" PRId64 " more were refused; `berth audit` lists them", omitted);
}

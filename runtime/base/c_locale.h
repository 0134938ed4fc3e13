/* berth's programs stay in the C locale, but one that embeds the actors need not, and a decimal
 * comma would change what a policy's numbers mean. So whatever runs an actor's code begins with:
 *     AUTO(c_locale_leave) locale_t before = c_locale_enter(); */
#pragma once

#include <locale.h>
#include <stdlib.h>

/* For the calling thread alone. */
static inline locale_t c_locale_enter(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (plain == (locale_t)0)
        abort(); /* Out of memory, as in mem.h. */
    return uselocale(plain);
}

static inline void c_locale_leave(const locale_t *before)
{
    freelocale(uselocale(*before));
}

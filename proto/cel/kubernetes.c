/* Kubernetes' URL library, and the part of its quantity library that compares. */
#include <string.h>

#include "proto/cel/function.h"
#include "proto/cel/url.h"
#include "proto/quantity.h"

enum url_part {
    SCHEME,
    HOST,
    HOSTNAME,
    PORT
};

static struct cel_value url(const struct cel_call *call)
{
    return cel_url_parse(call->run, call->args[0].text);
}

static struct cel_value is_url(const struct cel_call *call)
{
    return cel_bool(!cel_failed(url(call)));
}

static struct cel_value url_part(const struct cel_call *call)
{
    const struct cel_url *whole = call->args[0].url;
    const struct cel_text parts[] = {
        [SCHEME] = whole->scheme,
        [HOST] = whole->host,
        [HOSTNAME] = whole->hostname,
        [PORT] = whole->port,
    };
    return cel_string(parts[call->variant]);
}

static struct cel_value escaped_path(const struct cel_call *call)
{
    return cel_url_escaped_path(call->run, call->args[0].url);
}

static struct cel_value query(const struct cel_call *call)
{
    return cel_url_query(call->run, call->args[0].url);
}

static struct cel_value quantity(const struct cel_call *call)
{
    struct cel_text given = call->args[0].text;
    AUTO(mem_free) char *text = mem_strndup(given.bytes, given.length);
    double real;
    if (strlen(text) != given.length || !quantity_parse_real(text, &real))
        return cel_error(call->run, "%s is not a quantity, such as 500m or 2Gi",
                         cel_excerpt(given).text);
    return (struct cel_value){CEL_QUANTITY, .real = real};
}

static struct cel_value is_quantity(const struct cel_call *call)
{
    return cel_bool(!cel_failed(quantity(call)));
}

static struct cel_value as_double(const struct cel_call *call)
{
    return cel_double(call->args[0].real);
}

static struct cel_value compare_to(const struct cel_call *call)
{
    double a = call->args[0].real;
    double b = call->args[1].real;
    return cel_int((a > b) - (a < b));
}

static struct cel_value compares_as(const struct cel_call *call)
{
    return cel_bool(compare_to(call).integer == call->variant);
}

const struct cel_function cel_kubernetes_functions[] = {
    {"url", "s", .call = url},
    {"isURL", "s", .call = is_url},
    {"getScheme", "U.", url_part, .variant = SCHEME},
    {"getHost", "U.", url_part, .variant = HOST},
    {"getHostname", "U.", url_part, .variant = HOSTNAME},
    {"getPort", "U.", url_part, .variant = PORT},
    {"getEscapedPath", "U.", .call = escaped_path},
    {"getQuery", "U.", .call = query},

    {"quantity", "s", .call = quantity},
    {"isQuantity", "s", .call = is_quantity},
    {"asApproximateFloat", "q.", .call = as_double},
    {"compareTo", "q.q", .call = compare_to},
    {"isLessThan", "q.q", compares_as, .variant = -1},
    {"isGreaterThan", "q.q", compares_as, .variant = 1},
    {0},
};

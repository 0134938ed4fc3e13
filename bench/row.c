#include "bench/row.h"

#include <math.h>

#include "runtime/base/text.h"

static const char *const kind_names[] = {
    [TARGET_RATIO_AT_MOST] = "ratioAtMost",
    [TARGET_RATIO_AT_LEAST] = "ratioAtLeast",
    [TARGET_AT_MOST] = "atMost",
};

double row_ratio(const struct row *row, size_t peer)
{
    return row->peers[peer].p50 > 0 ? row->berth.p50 / row->peers[peer].p50 : NAN;
}

double row_outcome(const struct row *row)
{
    return row->kind == TARGET_AT_MOST ? row->berth.p50 : row_ratio(row, 0);
}

double row_margin(const struct row *row)
{
    double outcome = row_outcome(row);
    if (row->kind == TARGET_RATIO_AT_LEAST)
        return outcome / row->target;
    return outcome <= 0 ? INFINITY : row->target / outcome;
}

const char *row_verdict(const struct row *row)
{
    if (isnan(row_margin(row)))
        return "unknown";
    return row_margin(row) >= 1 ? "met" : "missed";
}

char *row_describe_target(const struct row *row)
{
    if (row->kind == TARGET_AT_MOST)
        return mem_format("at most %g %s", row->target, row->unit);
    return mem_format("at %s %gx %s", row->kind == TARGET_RATIO_AT_MOST ? "most" : "least",
                      row->target, row->peers[0].name);
}

/* json_real gives NULL for NaN, and "o*" then leaves the member out. */
static json_t *encode_figures(const struct figures *figures, double ratio)
{
    return json_pack("{s:s, s:I, s:f, s:f, s:f, s:o*}", "name", figures->name, "samples",
                     figures->samples, "p50", figures->p50, "p90", figures->p90, "p99",
                     figures->p99, "ratio", json_real(ratio));
}

json_t *row_encode(const struct row *row)
{
    json_t *peers = json_array();
    for (size_t i = 0; i < ROW_MOST_PEERS; i++) {
        if (row->peers[i].samples > 0)
            json_array_append_new(peers, encode_figures(&row->peers[i], row_ratio(row, i)));
    }
    AUTO(mem_free) char *target = row_describe_target(row);
    json_t *bound = json_pack("{s:s, s:f, s:s*}", "kind", kind_names[row->kind], "value",
                              row->target, "peer", row->peers[0].name);
    return json_pack("{s:s, s:s, s:s, s:o, s:o, s:s, s:o, s:o*, s:s}", "id", row->id, "title",
                     row->title, "unit", row->unit, "berth", encode_figures(&row->berth, NAN),
                     "peers", peers, "target", target, "bound", bound, "margin",
                     json_real(row_margin(row)), "verdict", row_verdict(row));
}

static bool decode_figures(json_t *json, struct figures *figures)
{
    return json_unpack(json, "{s:s, s:I, s:F, s:F, s:F}", "name", &figures->name, "samples",
                       &figures->samples, "p50", &figures->p50, "p90", &figures->p90, "p99",
                       &figures->p99) == 0;
}

static bool decode_peers(const json_t *peers, struct row *row)
{
    /* The target's peer keeps its place although it did not run. */
    const char *first = json_get_text(json_array_get(peers, 0), "name");
    size_t place = text_equal(first, row->peers[0].name) ? 0 : 1;
    for (size_t i = 0; i < json_array_size(peers); i++, place++) {
        if (place == ROW_MOST_PEERS ||
            !decode_figures(json_array_get(peers, i), &row->peers[place]))
            return false;
    }
    return true;
}

bool row_decode(json_t *json, struct row *row)
{
    const char *kind;
    json_t *berth, *peers;
    *row = (struct row){.peers[0].name = ""};
    if (json_unpack(json, "{s:s, s:s, s:s, s:o, s:o, s:{s:s, s:F, s?s}}", "id", &row->id, "title",
                    &row->title, "unit", &row->unit, "berth", &berth, "peers", &peers, "bound",
                    "kind", &kind, "value", &row->target, "peer", &row->peers[0].name) < 0)
        return false;
    while (row->kind < COUNT(kind_names) && !text_equal(kind, kind_names[row->kind]))
        row->kind++;
    return row->kind < COUNT(kind_names) && row->target > 0 && decode_figures(berth, &row->berth) &&
           decode_peers(peers, row);
}

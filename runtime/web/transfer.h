/* One libcurl transfer: a request going in, and its answer coming out. */
#pragma once

#include <curl/curl.h>

#include "runtime/web/web.h"

struct transfer {
    CURL *easy;
    struct curl_slist *headers, *detour;
    bool streamed; /* Its owner empties `body` as a 2xx answer arrives. */
    size_t limit;
    struct buf body;
    struct berth_error refusal; /* Why we, and not libcurl, gave it up. */
    char detail[CURL_ERROR_SIZE];
};

/* Fills a zeroed transfer, which must not move afterwards. If the request cannot be sent, `refusal`
 * says why. */
void transfer_open(struct transfer *transfer, const struct web_request *request, bool streamed);
void transfer_close(struct transfer *transfer);

/* Whether `body` holds a piece of a streamed answer. */
bool transfer_has_piece(const struct transfer *transfer);
/* What a transfer that ended with `code` came to. On success the caller frees `out`. */
int transfer_outcome(struct transfer *transfer, CURLcode code, struct http_response *out,
                     struct berth_error *err);

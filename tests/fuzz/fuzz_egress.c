/* Each parser's result has one spelling, which reads back as itself. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

#include "proto/egress/credential.h"
#include "proto/egress/frames.h"
#include "proto/egress/host.h"
#include "proto/egress/ip.h"
#include "proto/egress/path.h"
#include "proto/egress/range.h"
#include "runtime/base/text.h"

static void check_host(const char *text)
{
    struct egress_pattern first;
    struct egress_pattern again;
    if (egress_pattern_parse(text, &first, NULL) < 0)
        return;
    int result = egress_pattern_parse(egress_host_format(&first.host).text, &again, NULL);
    assert(result == 0 && egress_host_equal(&first.host, &again.host));
    assert(egress_pattern_matches(&first, &again.host) == !first.below);
}

static void check_path(const char *text)
{
    AUTO(mem_free) char *path = egress_path_normalise(text, NULL);
    if (path == NULL)
        return;
    AUTO(mem_free) char *again = egress_path_normalise(path, NULL);
    assert(text_equal(path, again));
    assert(strstr(path, "/../") == NULL && strstr(path, "//") == NULL);
    assert(egress_path_matches("/**", path) && egress_path_matches(path, path));
}

/* No secret goes where its placeholder was not found. */
static void check_placeholders(const char *text)
{
    const struct egress_credential credential = {EGRESS_BEARER, .placeholder = "oa_cred_a",
                                                 .secret = "s"};
    AUTO(strlist_free) struct strlist found = {0};
    egress_placeholders_find(text, &found);
    AUTO(mem_free) char *swapped = egress_credential_swap(&credential, text);
    assert(swapped == NULL || strlist_has(&found, credential.placeholder));
}

static void check_frames(const char *bytes, size_t size)
{
    AUTO(frames_free) struct frames frames = {0};
    AUTO(buf_free) struct buf out = {0};
    frames_redact(&frames, bytes, size, &out);
    assert(out.length <= size);
}

/* The text is a Range and, on its second line, a Content-Range. */
static void check_part(const char *text)
{
    AUTO(mem_free) char *asked = mem_strndup(text, strcspn(text, "\n"));
    const char *sent = strchr(text, '\n');
    struct egress_range range = {0};
    AUTO(mem_free) char *widened = egress_range_widen(&range, asked, 10);
    AUTO(mem_free)
    char *narrowed = egress_range_narrow(&range, sent != NULL ? sent + 1 : NULL, NULL);
    assert(narrowed == NULL || (widened != NULL && range.skip >= 0 && range.left >= 0));
    assert(narrowed == NULL || range.first < 10 || range.skip >= 10);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(mem_free) char *text = mem_strndup((const char *)data, size);
    struct ip_range range;
    if (ip_range_parse(text, &range, NULL) == 0)
        assert(ip_range_holds(&range, &range.first));
    check_host(text);
    check_path(text);
    check_part(text);
    check_placeholders(text);
    check_frames((const char *)data, size);
    return 0;
}

#include "runtime/http/websocket/accept.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>

#include "runtime/base/text.h"
#include "runtime/http/websocket/websocket.h"

#define KEY_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
#define VERSION "13"

enum {
    KEY_LENGTH = 24
};

struct stream *websocket_accept(struct http_request *request, struct berth_error *err)
{
    const char *key = http_header_get(request->headers, "Sec-WebSocket-Key");
    if (!text_equal(request->method, "GET") || request->upgrade == NULL ||
        !http_header_has(request->headers, "Upgrade", WEBSOCKET_PROTOCOL) ||
        !text_equal(http_header_get(request->headers, "Sec-WebSocket-Version"), VERSION) ||
        key == NULL || strlen(key) != KEY_LENGTH) {
        http_add_header(request, "Sec-WebSocket-Version", VERSION);
        berth_fail(err, BERTH_REASON_BAD_REQUEST, "%s takes a WebSocket of version " VERSION,
                   request->path);
        return NULL;
    }

    AUTO(mem_free) char *text = mem_format("%s" KEY_SUFFIX, key);
    unsigned char digest[SHA_DIGEST_LENGTH];
    unsigned char proof[2 * SHA_DIGEST_LENGTH];
    SHA1((const unsigned char *)text, strlen(text), digest);
    EVP_EncodeBlock(proof, digest, sizeof digest);
    http_add_header(request, "Sec-WebSocket-Accept", (const char *)proof);
    return http_upgrade(request);
}

#include "proto/mcp/headers.h"

#include <string.h>

#include "proto/base64.h"
#include "proto/mcp/revision.h"
#include "runtime/base/text.h"

#define ENCODED_PREFIX "=?base64?"
#define ENCODED_SUFFIX "?="

static char *encode(const char *text)
{
    struct buf out = {0};
    buf_add_text(&out, ENCODED_PREFIX);
    base64_encode(&out, text, strlen(text));
    buf_add_text(&out, ENCODED_SUFFIX);
    return buf_take(&out);
}

static bool looks_encoded(const char *text)
{
    return text_starts_with(text, ENCODED_PREFIX) && text_ends_with(text, ENCODED_SUFFIX);
}

char *mcp_header_encode(const char *name)
{
    bool plain = name[0] != '\0' && name[0] != ' ' && !text_ends_with(name, " ");
    for (const char *c = name; plain && *c != '\0'; c++)
        plain = *c >= ' ' && *c <= '~';
    return plain && !looks_encoded(name) ? mem_strdup(name) : encode(name);
}

static bool header_names(const char *header, const char *name)
{
    if (header == NULL || !looks_encoded(header))
        return text_equal(header, name);
    AUTO(mem_free) char *encoded = encode(name);
    return text_equal(header, encoded);
}

static json_t *mismatch(const struct jsonrpc_message *message, const char *header,
                        const char *field)
{
    return jsonrpc_error(message->id, MCP_HEADER_MISMATCH,
                         "the header %s must repeat the body's %s", header, field);
}

static json_t *stateless_refusal(const struct mcp_headers *headers,
                                 const struct jsonrpc_message *request)
{
    const char *version = json_string_value(mcp_meta(request->params, MCP_META_VERSION));
    const char *tool = json_get_text(request->params, "name");
    if (version == NULL)
        return mcp_envelope_refusal(request);
    if (!text_equal(headers->version, version))
        return mismatch(request, MCP_HEADER_VERSION, MCP_META_VERSION);

    json_t *refusal = mcp_envelope_refusal(request);
    if (refusal != NULL)
        return refusal;
    if (!text_equal(headers->method, request->method))
        return mismatch(request, MCP_HEADER_METHOD, "method");
    if (text_equal(request->method, "tools/call") && tool != NULL &&
        !header_names(headers->name, tool))
        return mismatch(request, MCP_HEADER_NAME, "params.name");
    return NULL;
}

json_t *mcp_headers_refusal(const struct mcp_headers *headers,
                            const struct jsonrpc_message *message)
{
    enum mcp_revision revision = mcp_revision_parse(headers->version);
    bool stateless = revision == MCP_STATELESS || mcp_has_envelope(message);
    if (stateless && message->kind == JSONRPC_REQUEST)
        return stateless_refusal(headers, message);

    /* The handshake settles on a version in the body, whichever the client would have liked. */
    bool negotiating = text_equal(message->method, "initialize");
    if (headers->version != NULL && revision == MCP_REVISION_UNKNOWN && !negotiating)
        return mcp_version_refusal(message->id, headers->version);
    return NULL;
}

bool mcp_origin_is_local(const char *origin)
{
    static const char *const hosts[] = {"localhost", "127.0.0.1", "[::1]"};
    if (!text_starts_with(origin, "http://") && !text_starts_with(origin, "https://"))
        return false;

    const char *host = strchr(origin, '/') + 2;
    for (size_t i = 0; i < COUNT(hosts); i++) {
        if (!text_starts_with(host, hosts[i]))
            continue;
        const char *port = host + strlen(hosts[i]);
        if (*port == ':')
            port += 1 + strspn(port + 1, "0123456789");
        return *port == '\0';
    }
    return false;
}

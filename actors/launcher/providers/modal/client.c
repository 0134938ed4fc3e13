#include "actors/launcher/providers/modal/modal.h"

enum {
    TOKEN = 1,            /* AuthTokenGetResponse */
    RESULT_EXCEPTION = 2, /* GenericResult */
};

int modal_connect(struct rpc *client, struct provider_call *call, struct berth_error *err)
{
    const char *id = provider_credential("MODAL_TOKEN_ID", err);
    const char *secret = id != NULL ? provider_credential("MODAL_TOKEN_SECRET", err) : NULL;
    if (secret == NULL)
        return -1;
    client->call = call;
    client->service = "modal.client.ModalClient";
    client->url = mem_strdup(provider_setting("MODAL_SERVER_URL", "https://api.modal.com"));
    rpc_add_metadata(client, "x-modal-token-id", id);
    rpc_add_metadata(client, "x-modal-token-secret", secret);
    /* Modal has no type for others' clients. These ask for what its JavaScript SDK gets. */
    rpc_add_metadata(client, "x-modal-client-type", "8");
    rpc_add_metadata(client, "x-modal-client-version", "1.0.0");

    AUTO(rpc_request_free) struct rpc_request login = {"AuthTokenGet", .repeatable = true};
    if (rpc_send(client, &login, err) < 0)
        return -1;
    AUTO(mem_free) char *token = rpc_need_text(login.reply, TOKEN, "token", err);
    if (token == NULL)
        return -1;
    rpc_add_metadata(client, "x-modal-auth-token", token);
    return 0;
}

const char *modal_environment(void)
{
    return provider_setting("MODAL_ENVIRONMENT", NULL);
}

int modal_fail_result(struct protobuf result, const char *what, struct berth_error *err)
{
    struct protobuf exception = protobuf_get_bytes(result, RESULT_EXCEPTION);
    AUTO(mem_free) char *words = provider_quote(exception.bytes, exception.length);
    return berth_fail(err, BERTH_REASON_LAUNCH_FAILED, "%s: %s", what, words);
}

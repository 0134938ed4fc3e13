#include "actors/launcher/providers/modal/modal.h"

#include <string.h>

enum {
    /* EnvironmentGetOrCreate, and down to the version */
    ENVIRONMENT_NAME = 1,
    ENVIRONMENT_METADATA = 2,
    METADATA_SETTINGS = 2,
    SETTINGS_BUILDER = 1,
    /* ImageGetOrCreate */
    CREATE_IMAGE = 2,
    CREATE_APP = 4,
    CREATE_BUILDER = 9,
    IMAGE_COMMANDS = 6,
    CREATED_ID = 1,
    CREATED_RESULT = 2,
    /* ImageJoinStreaming */
    JOIN_ID = 1,
    JOIN_TIMEOUT = 2,
    JOIN_LAST_ENTRY = 3,
    JOINED_RESULT = 1,
    JOINED_ENTRY = 3,
    /* GenericResult */
    RESULT_STATUS = 1,
};

enum {
    STATUS_UNFINISHED = 0,
    STATUS_SUCCESS = 1,
    JOIN_S = 55,
};

static char *builder_version(const struct rpc *client, struct berth_error *err)
{
    const char *chosen = provider_setting("MODAL_IMAGE_BUILDER_VERSION", NULL);
    if (chosen != NULL)
        return mem_strdup(chosen);
    AUTO(rpc_request_free) struct rpc_request get = {"EnvironmentGetOrCreate", .repeatable = true};
    protobuf_add_text(&get.message, ENVIRONMENT_NAME, modal_environment());
    if (rpc_send(client, &get, err) < 0)
        return NULL;
    struct protobuf metadata = protobuf_get_message(get.reply, ENVIRONMENT_METADATA);
    return rpc_need_text(protobuf_get_message(metadata, METADATA_SETTINGS), SETTINGS_BUILDER,
                         "image_builder_version", err);
}

/* 1 if the image is built, 0 if not yet. */
static int judge(struct protobuf result, struct berth_error *err)
{
    uint64_t status = protobuf_get_number(result, RESULT_STATUS);
    if (status == STATUS_UNFINISHED || status == STATUS_SUCCESS)
        return status == STATUS_SUCCESS;
    return modal_fail_result(result, "the image could not be built", err);
}

/* Follows the build for a while, from *entry of its log. Returns as `judge` does. */
static int follow(const struct rpc *client, const char *id, char **entry, struct berth_error *err)
{
    AUTO(rpc_request_free)
    struct rpc_request join = {"ImageJoinStreaming", .timeout_s = JOIN_S + RPC_GRACE_S,
                               .repeatable = true, .streamed = true};
    protobuf_add_text(&join.message, JOIN_ID, id);
    protobuf_add_float(&join.message, JOIN_TIMEOUT, JOIN_S);
    protobuf_add_text(&join.message, JOIN_LAST_ENTRY, *entry);
    int built = rpc_send(client, &join, err);
    for (struct protobuf news; built == 0 && grpc_next_message(&join.reply, &news);) {
        AUTO(mem_free) char *latest = protobuf_get_text(news, JOINED_ENTRY);
        if (latest != NULL)
            mem_set(entry, latest);
        built = judge(protobuf_get_message(news, JOINED_RESULT), err);
    }
    return built;
}

static int await_build(const struct rpc *client, const char *id, struct protobuf result,
                       struct berth_error *err)
{
    AUTO(mem_free) char *entry = NULL;
    int built = judge(result, err);
    for (unsigned round = 0; built == 0; round++) {
        if (round > 0 && provider_pause(client->call, round - 1, err) < 0)
            return -1;
        built = follow(client, id, &entry, err);
    }
    return built;
}

char *modal_build_image(const struct rpc *client, const char *app_id, const char *image,
                        struct berth_error *err)
{
    if (strpbrk(image, " \t\r\n\\$") != NULL) { /* A Dockerfile would act on these. */
        berth_fail(err, BERTH_REASON_CLASS_REFUSED, "the class's image is not an image's name");
        return NULL;
    }
    AUTO(mem_free) char *builder = builder_version(client, err);
    if (builder == NULL)
        return NULL;

    AUTO(rpc_request_free) struct rpc_request create = {"ImageGetOrCreate", .repeatable = true};
    AUTO(mem_free) char *from = mem_format("FROM %s", image);
    size_t recipe = protobuf_open(&create.message, CREATE_IMAGE);
    protobuf_add_text(&create.message, IMAGE_COMMANDS, from);
    /* An entry point would get the sandbox's command as its arguments. */
    protobuf_add_text(&create.message, IMAGE_COMMANDS, "ENTRYPOINT []");
    protobuf_close(&create.message, recipe);
    protobuf_add_text(&create.message, CREATE_APP, app_id);
    protobuf_add_text(&create.message, CREATE_BUILDER, builder);
    if (rpc_send(client, &create, err) < 0)
        return NULL;

    AUTO(mem_free) char *id = rpc_need_text(create.reply, CREATED_ID, "image_id", err);
    if (id == NULL ||
        await_build(client, id, protobuf_get_message(create.reply, CREATED_RESULT), err) < 0)
        return NULL;
    return mem_take(&id);
}

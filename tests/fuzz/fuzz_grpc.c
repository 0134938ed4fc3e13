/* Any bytes can be read as a gRPC body and as a message, and read back as they were written. */
#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <string.h>

#include "actors/launcher/providers/grpc.h"

enum {
    FIELDS = 4,
    DEPTH = 4,
};

static void read_fields(struct protobuf message, int depth)
{
    for (uint32_t field = 1; field <= FIELDS && depth < DEPTH && message.length > 0; field++) {
        assert(protobuf_has_number(message, field) || protobuf_get_number(message, field) == 0);
        struct protobuf last = {0};
        for (struct protobuf rest = message, each; (each = protobuf_next(&rest, field)).bytes;)
            last = each;
        assert(last.bytes == protobuf_get_bytes(message, field).bytes);
        AUTO(mem_free) char *text = protobuf_get_text(message, field);
        assert(text == NULL || strlen(text) == last.length);
        read_fields(protobuf_get_message(message, field), depth + 1);
    }
}

static void write_and_read(struct protobuf input)
{
    uint64_t number = 0;
    memcpy(&number, input.bytes, input.length < sizeof number ? input.length : sizeof number);
    AUTO(buf_free) struct buf message = {0};
    size_t opened = protobuf_open(&message, 1);
    protobuf_add_bytes(&message, 2, input.bytes, input.length);
    protobuf_add_number(&message, 3, number);
    protobuf_close(&message, opened);
    AUTO(buf_free) struct buf framed = {0};
    grpc_add_message(&framed, &message);

    struct protobuf body = {framed.data, framed.length};
    struct protobuf outer = {0};
    bool found = grpc_next_message(&body, &outer);
    assert(found && body.length == 0);
    struct protobuf inner = protobuf_get_message(outer, 1);
    struct protobuf again = protobuf_get_bytes(inner, 2);
    assert(again.length == input.length && memcmp(again.bytes, input.bytes, input.length) == 0);
    assert(protobuf_get_number(inner, 3) == number);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct protobuf input = {(const char *)data, size};
    read_fields(input, 0);
    write_and_read(input);

    struct protobuf rest = input;
    for (struct protobuf each; grpc_next_message(&rest, &each);)
        read_fields(each, 0);
    assert((grpc_check_answer("0", NULL, input, NULL) == 0) == (rest.length == 0));

    AUTO(mem_free) char *text = mem_strndup(input.bytes, size);
    AUTO(berth_error_clear) struct berth_error err = {0};
    grpc_check_answer("13", text, input, &err);
    assert(strpbrk(err.message, "\n\r\033") == NULL);
    return 0;
}

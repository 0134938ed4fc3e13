/* Closing libuv handles. */
#pragma once

#include <stdlib.h>
#include <uv.h>

static inline void handle_free_data(uv_handle_t *handle)
{
    free(handle->data);
}

/* Closes a handle, and then frees `memory`, the allocation that it lives in. */
static inline void handle_close(void *handle, void *memory)
{
    ((uv_handle_t *)handle)->data = memory;
    uv_close(handle, handle_free_data);
}

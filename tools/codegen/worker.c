#include "tools/codegen/worker.h"

#include <string.h>

struct worker {
    struct task task;
    struct work work;
    work_fn *run;
    struct mcp_call *call;
    json_t *result;
    pthread_t thread;
    bool threaded;
    uv_async_t finished;
};

static void *worker_main(void *argument)
{
    struct worker *worker = argument;
    AUTO(berth_error_clear) struct berth_error err = {0};
    struct buf *text = &worker->work.text;
    if (worker->run(&worker->work, &err) < 0)
        worker->result = reply_result(err.message, strlen(err.message), true);
    else
        worker->result = reply_result(buf_text(text), text->length, false);
    buf_free(text);
    uv_async_send(&worker->finished);
    return NULL;
}

static void on_closed(uv_handle_t *handle)
{
    struct worker *worker = CONTAINER_OF(handle, struct worker, finished);
    mem_free(&worker);
}

static void on_finished(uv_async_t *handle)
{
    struct worker *worker = CONTAINER_OF(handle, struct worker, finished);
    if (worker->threaded)
        pthread_join(worker->thread, NULL);
    mcp_call_finish(worker->call, worker->result);
    uv_close((uv_handle_t *)handle, on_closed);
}

static void on_cancel(struct task *task)
{
    CONTAINER_OF(task, struct worker, task)->work.cancelled = true;
}

void worker_run(struct mcp_call *call, work_fn *run)
{
    struct workbench *workbench = call->context;
    struct worker *worker = mem_zalloc(sizeof(*worker));
    worker->task.cancel = on_cancel;
    worker->work.workspace = &workbench->workspace;
    worker->work.arguments = call->arguments;
    worker->run = run;
    worker->call = call;
    call->data = &worker->task;

    uv_async_init(workbench->loop, &worker->finished, on_finished);
    worker->threaded = pthread_create(&worker->thread, NULL, worker_main, worker) == 0;
    if (!worker->threaded)
        worker_main(worker);
}

/* There is one browser and one current tab, so calls take turns, off the loop. */
#include "tools/browser/serve.h"

#include <stdlib.h>
#include <sys/eventfd.h>

#include "proto/browser/places.h"
#include "runtime/base/fd.h"
#include "tools/browser/bridge.h"
#include "tools/server/server.h"

struct queue {
    uv_loop_t *loop;
    struct bridge bridge;
    struct list turns; /* The first is running. */
};

struct turn {
    struct list_node node;
    uv_work_t work;
    struct mcp_call *call;
    const struct browser_tool *tool;
    json_t *result;
};

static void run_turn(uv_work_t *work)
{
    struct turn *turn = CONTAINER_OF(work, struct turn, work);
    struct queue *queue = turn->call->context;
    turn->result = bridge_call(&queue->bridge, turn->tool, turn->call->arguments);
}

static void on_turn_run(uv_work_t *work, int status);

static void start_first(struct queue *queue)
{
    struct turn *turn = CONTAINER_OF(queue->turns.first, struct turn, node);
    uv_queue_work(queue->loop, &turn->work, run_turn, on_turn_run);
}

static void end_turn(struct turn *turn, json_t *result)
{
    struct queue *queue = turn->call->context;
    bool was_first = queue->turns.first == &turn->node;
    list_remove(&queue->turns, &turn->node);
    if (was_first && queue->turns.count > 0)
        start_first(queue);
    mcp_call_finish(turn->call, result);
    free(turn);
}

static void on_turn_run(uv_work_t *work, UNUSED int status)
{
    struct turn *turn = CONTAINER_OF(work, struct turn, work);
    end_turn(turn, turn->result);
}

static void call_tool(struct mcp_call *call)
{
    struct queue *queue = call->context;
    const struct browser_tool *tool = browser_tool_find(call->tool);
    if (tool == NULL) {
        mcp_call_fail(call, JSONRPC_INVALID_PARAMS, "unknown tool: %.200s", call->tool);
        return;
    }
    struct turn *turn = call->data = mem_zalloc(sizeof *turn);
    *turn = (struct turn){.call = call, .tool = tool};
    list_append(&queue->turns, &turn->node);
    if (queue->turns.count == 1)
        start_first(queue);
}

/* agent-browser cannot take back a call that it has. */
static void cancel(struct mcp_call *call)
{
    struct turn *turn = call->data;
    if (((struct queue *)call->context)->turns.first != &turn->node)
        end_turn(turn, mcp_tool_error("cancelled"));
}

static void list_tools(struct mcp_call *call)
{
    mcp_call_finish(call, json_pack("{s:o}", "tools", browser_tools_to_json()));
}

static void on_stopping(void *context)
{
    eventfd_write(((struct queue *)context)->bridge.stop_fd, 1);
}

int browser_serve(int listen_fd, const struct settings *settings, struct berth_error *err)
{
    static const struct mcp_backend backend = {
        .name = BROWSER_PROGRAM,
        .list_tools = list_tools,
        .call_tool = call_tool,
        .cancel = cancel,
    };
    AUTO(fd_close) int stop_fd = eventfd(0, EFD_CLOEXEC);
    if (stop_fd < 0)
        return berth_fail_errno(err, BERTH_REASON_INTERNAL, "cannot start");
    struct queue queue = {.bridge = {.settings = settings, .stop_fd = stop_fd}};
    int status = server_run(
        listen_fd, &(struct server_options){&backend, &queue, &queue.loop, on_stopping}, err);
    bridge_close(&queue.bridge);
    return status;
}

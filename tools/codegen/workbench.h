/* The tools, and what they share. A call's `context` is the workbench; its arguments have been
 * checked against the tool's definition. */
#pragma once

#include <uv.h>

#include "proto/mcp/server.h"
#include "tools/codegen/reply.h"
#include "tools/codegen/workspace.h"

struct workbench {
    uv_loop_t *loop;
    struct workspace workspace;
    struct list commands;
    struct map shells; /* Background commands, by id. */
};

/* The `data` of a call that is not answered at once. */
struct task {
    void (*cancel)(struct task *task);
};

void tool_read(struct mcp_call *call);
void tool_write(struct mcp_call *call);
void tool_edit(struct mcp_call *call);
void tool_glob(struct mcp_call *call);
void tool_grep(struct mcp_call *call);
void tool_bash(struct mcp_call *call);
void tool_bash_output(struct mcp_call *call);
void tool_kill_shell(struct mcp_call *call);
void tool_run_tests(struct mcp_call *call);
void tool_run_lint(struct mcp_call *call);
void tool_run_typecheck(struct mcp_call *call);

extern const struct mcp_backend workbench_backend;

/* A count, or a number of seconds. Absent or 0, it is `fallback`; it is never more than `most`. */
uint64_t argument_count(const json_t *arguments, const char *name, uint64_t fallback,
                        uint64_t most);
double argument_timeout(const json_t *arguments, double fallback, double most);

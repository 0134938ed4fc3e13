#include "proto/mcp/codegen.h"

static const char *const output_modes[] = {"content", "files_with_matches", "count", NULL};
static const char *const languages[] = {"go", "rust", "node", "python", "cmake", "make", NULL};

#define FILE_PATH                                                                                  \
    {                                                                                              \
        "file_path", MCP_STRING, "The file: absolute, or relative to the workspace.",              \
            .required = true                                                                       \
    }
#define SHELL_ID                                                                                   \
    {                                                                                              \
        "shell_id", MCP_STRING, "The id that Bash gave for run_in_background.", .required = true   \
    }
#define LANGUAGE                                                                                   \
    {                                                                                              \
        "language", MCP_STRING,                                                                    \
            "Needed only if the workspace root holds several kinds of project.",                   \
            .choices = languages                                                                   \
    }

const struct mcp_tool codegen_tools[CODEGEN_TOOL_COUNT] = {
    [CODEGEN_READ] =
        {
            .name = "Read",
            .title = "Read a file",
            .description =
                "Reads a text file in the workspace. Each line comes as its number, a tab and its "
                "text; the number and the tab are not in the file. A last note says where to go on "
                "if lines remain. Secrets show as [REDACTED:kind].",
            .effect = MCP_READS,
            .parameters =
                {
                    FILE_PATH,
                    {"offset", MCP_COUNT, .description = "The first line to show, from 1."},
                    {"limit", MCP_COUNT, .description = "How many lines to show. Default 2000."},
                },
        },
    [CODEGEN_WRITE] =
        {
            .name = "Write",
            .title = "Write a file",
            .description =
                "Creates a file in the workspace, with any missing directories, or replaces one "
                "whole. A file that exists must be Read first. To change part of a file, use Edit.",
            .effect = MCP_CHANGES,
            .parameters =
                {
                    FILE_PATH,
                    {"content", MCP_STRING, "All of the file's new text.", .required = true},
                },
        },
    [CODEGEN_EDIT] =
        {
            .name = "Edit",
            .title = "Edit a file",
            .description =
                "Replaces exact text in a file that you have Read or written. old_string must "
                "match once, white space included, unless replace_all is set; add neighbouring "
                "lines to make it unique. Leave out Read's line numbers.",
            .effect = MCP_CHANGES,
            .parameters =
                {
                    FILE_PATH,
                    {"old_string", MCP_STRING, "The text to replace. Not empty.", .required = true},
                    {"new_string", MCP_STRING, "The text to put in its place.", .required = true},
                    {"replace_all", MCP_BOOLEAN,
                     .description = "Replace every match. Default false."},
                },
        },
    [CODEGEN_GLOB] =
        {
            .name = "Glob",
            .title = "Find files by name",
            .description = "Lists the files that match a pattern, newest first, as paths relative "
                           "to the workspace. Skips what .gitignore names.",
            .effect = MCP_READS,
            .parameters =
                {
                    {"pattern", MCP_STRING,
                     "Such as *.c or src/**/test_?.py. Has *, ?, [...] and **, but no braces. "
                     "Without a / it matches base names at any depth.",
                     .required = true},
                    {"path", MCP_STRING,
                     .description = "The directory to search. Default: the workspace."},
                    {"limit", MCP_COUNT, .description = "The most paths to list. Default 100."},
                },
        },
    [CODEGEN_GREP] =
        {
            .name = "Grep",
            .title = "Search in files",
            .description = "Searches the text of files with ripgrep. Skips binary files and what "
                           ".gitignore names.",
            .effect = MCP_READS,
            .parameters =
                {
                    {"pattern", MCP_STRING, "A regular expression, in ripgrep's syntax.",
                     .required = true},
                    {"path", MCP_STRING,
                     .description = "The file or directory to search. Default: the workspace."},
                    {"glob", MCP_STRING,
                     .description = "Search only files that match, such as *.c."},
                    {"case_insensitive", MCP_BOOLEAN, .description = "Ignore case. Default false."},
                    {"output_mode", MCP_STRING,
                     "content (the default) gives path:line:text, files_with_matches gives paths, "
                     "and count gives path:count.",
                     .choices = output_modes},
                    {"head_limit", MCP_COUNT, .description = "The most lines to give."},
                },
        },
    [CODEGEN_BASH] =
        {
            .name = "Bash",
            .title = "Run a command",
            .description = "Runs a command with bash -c (sh if there is no bash), in the workspace "
                           "root and with empty input. Each call is a new shell: cd and variables "
                           "do not last, but files do, and so does a process started with &. Gives "
                           "the first 100 KiB of stdout and stderr, merged, then 'exit: N' if the "
                           "status is not 0. A timeout kills the command and gives 124.",
            .effect = MCP_CHANGES,
            .parameters =
                {
                    {"command", MCP_STRING, "The command line.", .required = true},
                    {"description", MCP_STRING, .description = "What it is for, in a few words."},
                    {"timeout", MCP_SECONDS,
                     .description = "In seconds. Default 120, at most 600."},
                    {"run_in_background", MCP_BOOLEAN,
                     .description = "Return a shell_id at once, for BashOutput and KillShell. "
                                    "There is then no timeout."},
                },
        },
    [CODEGEN_BASH_OUTPUT] =
        {
            .name = "BashOutput",
            .title = "Check a background command",
            .description = "Gives the status of a background command, and all of its stdout and "
                           "stderr so far (the first 1 MiB of each).",
            .effect = MCP_READS,
            .parameters = {SHELL_ID},
        },
    [CODEGEN_KILL_SHELL] =
        {
            .name = "KillShell",
            .title = "Kill a background command",
            .description = "Kills a background command with its process group, and forgets its id "
                           "and its output.",
            .effect = MCP_CHANGES,
            .parameters = {SHELL_ID},
        },
    [CODEGEN_RUN_TESTS] =
        {
            .name = "run_tests",
            .title = "Run the tests",
            .description = "Runs the tests of the project in the workspace root: go test, cargo "
                           "test, the package's test script, pytest, CMake with ctest, or make "
                           "test. Gives stdout, stderr and 'exit: N'.",
            .effect = MCP_CHANGES,
            .parameters =
                {
                    {"timeout", MCP_SECONDS,
                     .description = "In seconds. Default 300, at most 1800."},
                    LANGUAGE,
                },
        },
    [CODEGEN_RUN_LINT] =
        {
            .name = "run_lint",
            .title = "Run the linter",
            .description =
                "Lints the project in the workspace root: golangci-lint, clippy, the package's "
                "lint script or eslint, ruff, a CMake build with warnings on, or make lint. Gives "
                "lines of file:line:col:rule: message, then 'N findings'.",
            .effect = MCP_CHANGES,
            .parameters =
                {
                    {"timeout", MCP_SECONDS,
                     .description = "In seconds. Default 120, at most 600."},
                    LANGUAGE,
                },
        },
    [CODEGEN_RUN_TYPECHECK] =
        {
            .name = "run_typecheck",
            .title = "Check the types",
            .description = "Type-checks the project in the workspace root: go vet, cargo check, "
                           "the package's typecheck script or tsc, mypy, a CMake build, or make. "
                           "Gives stdout, stderr and 'exit: N'.",
            .effect = MCP_CHANGES,
            .parameters =
                {
                    {"timeout", MCP_SECONDS,
                     .description = "In seconds. Default 120, at most 600."},
                    LANGUAGE,
                },
        },
};

json_t *codegen_tools_to_json(void)
{
    json_t *tools = json_array();
    for (size_t i = 0; i < CODEGEN_TOOL_COUNT; i++)
        json_array_append_new(tools, mcp_tool_to_json(&codegen_tools[i]));
    return tools;
}

#include "tools/codegen/project.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/fd.h"
#include "runtime/base/json.h"
#include "runtime/base/text.h"

enum {
    MANIFEST_LIMIT = 1 << 20,
    WORD_LIMIT = 8,
};

/* CMake builds in the cache, with a directory for each workspace, so it adds nothing to the work.
 */
#define CMAKE_SCRIPT(directory, configure, then)                                                   \
    "sh", "-c",                                                                                    \
        "b=${XDG_CACHE_HOME:-${HOME:?}/.cache}/berth-build$(pwd -P)/" directory " && "             \
        "cmake -S . -B \"$b\"" configure " && cmake --build \"$b\"" then

struct kind {
    const char *language;
    const char *markers[4];
    const char *commands[CHECK_COUNT][WORD_LIMIT];
    /* Optional. Replaces the command with the one that the project's own files call for. */
    void (*adapt)(const struct workspace *workspace, const char *marker, enum check check,
                  struct strlist *argv);
    bool is_wrapper; /* Other projects often have one too, so alone it counts, or when named. */
};

static bool exists(const struct workspace *workspace, const char *path)
{
    return faccessat(workspace->fd, path, F_OK, 0) == 0;
}

/* A file that cannot be read counts as empty; its own tools will say what is wrong with it. */
static struct buf read_manifest(const struct workspace *workspace, const char *name)
{
    struct buf text = {0};
    AUTO(place_free) struct place place = PLACE_NONE;
    if (workspace_find(workspace, name, WALK_EXISTING, &place, NULL) < 0)
        return text;
    AUTO(fd_close) int fd = place_open(&place, NULL);
    if (fd >= 0)
        fd_read_all(fd, MANIFEST_LIMIT, &text);
    return text;
}

static const char *package_manager(const struct workspace *workspace)
{
    if (exists(workspace, "pnpm-lock.yaml"))
        return "pnpm";
    if (exists(workspace, "yarn.lock"))
        return "yarn";
    return exists(workspace, "bun.lock") || exists(workspace, "bun.lockb") ? "bun" : "npm";
}

static void adapt_node(const struct workspace *workspace, const char *marker, enum check check,
                       struct strlist *argv)
{
    static const char *const scripts[CHECK_COUNT] = {"test", "lint", "typecheck"};
    AUTO(buf_free) struct buf text = read_manifest(workspace, marker);
    size_t bom = text_starts_with(buf_text(&text), "\xEF\xBB\xBF") ? 3 : 0;
    AUTO(json_drop) json_t *package = json_loadb(buf_text(&text) + bom, text.length - bom, 0, NULL);
    if (check == CHECK_TESTS ||
        json_get_text(json_object_get(package, "scripts"), scripts[check]) != NULL) {
        strlist_free(argv);
        strlist_add(argv, package_manager(workspace));
        strlist_add(argv, "run");
        strlist_add(argv, scripts[check]);
        return;
    }
    AUTO(mem_free) char *installed = mem_format("node_modules/.bin/%s", argv->items[0]);
    if (exists(workspace, installed))
        mem_set(&argv->items[0], installed);
}

static bool has_target(const struct buf *makefile, const char *target)
{
    for (const char *line = buf_text(makefile); *line != '\0'; line += strspn(line, "\n")) {
        if (text_starts_with(line, target)) {
            const char *after = line + strlen(target);
            if (after[strspn(after, " \t")] == ':')
                return true;
        }
        line += strcspn(line, "\n");
    }
    return false;
}

static void adapt_make(const struct workspace *workspace, const char *marker, enum check check,
                       struct strlist *argv)
{
    AUTO(buf_free) struct buf makefile = read_manifest(workspace, marker);
    if (check == CHECK_TESTS && !has_target(&makefile, "test") && has_target(&makefile, "check"))
        mem_set(&argv->items[1], "check");
}

static const struct kind kinds[] = {
    {
        .language = "go",
        .markers = {"go.mod"},
        .commands = {{"go", "test", "-json", "./..."},
                     {"golangci-lint", "run", "./..."},
                     {"go", "vet", "./..."}},
    },
    {
        .language = "rust",
        .markers = {"Cargo.toml"},
        .commands = {{"cargo", "test"},
                     {"cargo", "clippy", "--all-targets", "--message-format=json"},
                     {"cargo", "check", "--all-targets"}},
    },
    {
        .language = "node",
        .markers = {"package.json"},
        .commands = {{"npm", "test"}, {"eslint", "."}, {"tsc", "--noEmit"}},
        .adapt = adapt_node,
    },
    {
        .language = "python",
        .markers = {"pyproject.toml", "setup.py"},
        .commands = {{"pytest"}, {"ruff", "check", "--output-format=concise", "."}, {"mypy", "."}},
    },
    {
        .language = "cmake",
        .markers = {"CMakeLists.txt"},
        .commands =
            {
                {CMAKE_SCRIPT("main", "",
                              " && cd \"$b\" && ctest --output-on-failure --no-tests=error")},
                {CMAKE_SCRIPT("lint",
                              " '-DCMAKE_C_FLAGS=-Wall -Wextra' '-DCMAKE_CXX_FLAGS=-Wall -Wextra'",
                              " --clean-first")},
                {CMAKE_SCRIPT("main", "", "")},
            },
    },
    {
        .language = "make",
        .markers = {"GNUmakefile", "makefile", "Makefile"},
        .commands = {{"make", "test"}, {"make", "lint"}, {"make"}},
        .adapt = adapt_make,
        .is_wrapper = true,
    },
};

static const char *find_marker(const struct workspace *workspace, const struct kind *kind)
{
    for (const char *const *marker = kind->markers; *marker != NULL; marker++) {
        if (exists(workspace, *marker))
            return *marker;
    }
    return NULL;
}

static const struct kind *choose(const struct workspace *workspace, const char *language,
                                 struct berth_error *err)
{
    const struct kind *chosen = NULL;
    AUTO(strlist_free) struct strlist found = {0};
    AUTO(strlist_free) struct strlist sought = {0};
    for (const struct kind *kind = kinds; kind < kinds + COUNT(kinds); kind++) {
        if (language != NULL ? !text_equal(language, kind->language)
                             : kind->is_wrapper && chosen != NULL)
            continue;
        for (const char *const *marker = kind->markers; *marker != NULL; marker++)
            strlist_add(&sought, *marker);
        if (find_marker(workspace, kind) != NULL) {
            strlist_add(&found, kind->language);
            chosen = kind;
        }
    }
    if (found.count == 1)
        return chosen;

    AUTO(mem_free) char *listed = strlist_join(found.count == 0 ? &sought : &found, ", ");
    if (found.count == 0)
        berth_fail(err, BERTH_REASON_BAD_REQUEST,
                   "no project found: the workspace root has none of %s", listed);
    else
        berth_fail(err, BERTH_REASON_BAD_REQUEST,
                   "several projects found (%s); choose one with language", listed);
    return NULL;
}

int project_command(const struct workspace *workspace, const char *language, enum check check,
                    struct strlist *argv, struct berth_error *err)
{
    const struct kind *kind = choose(workspace, language, err);
    if (kind == NULL)
        return -1;
    for (const char *const *word = kind->commands[check]; *word != NULL; word++)
        strlist_add(argv, *word);
    const char *marker = find_marker(workspace, kind);
    if (kind->adapt != NULL && marker != NULL)
        kind->adapt(workspace, marker, check, argv);
    return 0;
}

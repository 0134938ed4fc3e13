#include "proto/resource/rules.h"

#include "proto/duration.h"
#include "proto/names.h"
#include "proto/resource/class.h"
#include "runtime/base/text.h"

static bool is_limited_or_trusted(const json_t *spec)
{
    const json_t *limits = json_object_get(json_object_get(spec, "resources"), "limits");
    return json_get_bool(spec, "trusted", false) ||
           (json_object_get(limits, "cpu") != NULL && json_object_get(limits, "memory") != NULL);
}

static bool args_have_a_command(const json_t *spec)
{
    return json_object_get(spec, "command") != NULL ||
           json_array_size(json_object_get(spec, "args")) == 0;
}

/* Whether `clash` is false of every two items, in either order. */
static bool no_pair(const json_t *list, bool (*clash)(const json_t *, const json_t *))
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        for (size_t j = 0; j < json_array_size(list); j++) {
            if (i != j && clash(json_array_get(list, i), json_array_get(list, j)))
                return false;
        }
    }
    return true;
}

static bool same_number(const json_t *a, const json_t *b)
{
    return json_get_int(a, "port", 0) == json_get_int(b, "port", 0);
}

static bool port_numbers_differ(const json_t *ports)
{
    return no_pair(ports, same_number);
}

static bool lies_in(const json_t *inner, const json_t *outer)
{
    return path_is_within(json_get_text(inner, "mountPath"), json_get_text(outer, "mountPath"));
}

static bool scratch_is_not_nested(const json_t *scratch)
{
    return no_pair(scratch, lies_in);
}

static bool scratch_avoids_workspace(const json_t *filesystem)
{
    const json_t *workspace = json_object_get(filesystem, "workspace");
    const json_t *scratch = json_object_get(filesystem, "scratch");
    for (size_t i = 0; i < json_array_size(scratch); i++) {
        const json_t *volume = json_array_get(scratch, i);
        if (lies_in(volume, workspace) || lies_in(workspace, volume))
            return false;
    }
    return true;
}

static bool is_cpu_count(const json_t *quantity)
{
    int64_t millis = class_cpu_millis(quantity);
    return millis >= 10 && millis <= 4096 * 1000;
}

static bool is_size(const json_t *quantity)
{
    int64_t bytes = class_bytes(quantity);
    return bytes >= 1 << 16 && bytes <= INT64_C(1) << 50;
}

static bool is_timeout(const json_t *text)
{
    int64_t ms;
    return duration_parse(json_string_value(text), &ms) && ms >= 1000 &&
           ms <= INT64_C(87600) * 3600 * 1000;
}

static bool is_absolute(const json_t *path)
{
    return path_is_safe_absolute(json_string_value(path));
}

static bool spares_the_system(const json_t *value)
{
    static const char *const kernel[] = {"/dev", "/proc", "/sys"};
    static const char *const system[] = {"/bin", "/etc", "/lib", "/lib64", "/sbin", "/usr"};
    const char *path = json_string_value(value);
    for (size_t i = 0; i < COUNT(kernel); i++) {
        if (path_is_within(path, kernel[i]))
            return text_equal(path, "/dev/shm");
    }
    for (size_t i = 0; i < COUNT(system); i++) {
        if (text_equal(path, system[i]))
            return false;
    }
    return true;
}

static bool is_relative(const json_t *path)
{
    return path_is_safe_relative(json_string_value(path));
}

static bool is_not_reserved(const json_t *path)
{
    return !path_is_reserved(json_string_value(path));
}

/* A twin is found by its rule's text, so neither can change without the other. */
static const struct twin {
    bool (*holds)(const json_t *self);
    const char *rule;
} twins[] = {
    {is_limited_or_trusted, "self.trusted || has(self.resources.limits) && "
                            "has(self.resources.limits.cpu) && has(self.resources.limits.memory)"},
    {args_have_a_command, "has(self.command) || !has(self.args) || size(self.args) == 0"},
    {port_numbers_differ, "self.all(a, self.exists_one(b, b.port == a.port))"},
    {scratch_is_not_nested, "self.all(a, self.all(b, !a.mountPath.startsWith(b.mountPath + '/')))"},
    {scratch_avoids_workspace, "!has(self.scratch) || self.scratch.all(s, "
                               "!(s.mountPath + '/').startsWith(self.workspace.mountPath + '/') && "
                               "!self.workspace.mountPath.startsWith(s.mountPath + '/'))"},
    {is_cpu_count, "type(self) == int ? self >= 1 && self <= 4096 : "
                   "[quantity(self).asApproximateFloat()].all(n, n >= 0.01 && n <= 4096.0)"},
    {is_size, "type(self) == int ? self >= 65536 && self <= 1125899906842624 : "
              "[quantity(self).asApproximateFloat()].all(n, n >= 65536.0 && "
              "n <= 1125899906842624.0)"},
    {is_timeout, "duration(self) >= duration('1s') && duration(self) <= duration('87600h')"},
    {is_absolute, "self.startsWith('/') && !self.matches(r'/\\.{0,2}(/|$)|[[:cntrl:]]')"},
    {spares_the_system, "self == '/dev/shm' || "
                        "!self.matches('^/(dev|proc|sys)(/|$)') && "
                        "!self.matches('^/(bin|etc|lib|lib64|sbin|usr)$')"},
    {is_relative, "!self.matches(r'(^|/)\\.{0,2}(/|$)|[[:cntrl:]]')"},
    {is_not_reserved, "!self.matches(r'^(?i:sandboxes|sessions|\\.berth)(/|$)')"},
};

static const struct twin *find_twin(const char *rule)
{
    for (size_t i = 0; i < COUNT(twins); i++) {
        if (text_equal(twins[i].rule, rule))
            return &twins[i];
    }
    return NULL;
}

bool rule_has_twin(const char *rule)
{
    return find_twin(rule) != NULL;
}

bool rule_holds(const char *rule, const json_t *self)
{
    const struct twin *twin = find_twin(rule);
    return twin != NULL && twin->holds(self);
}

#include "proto/spawn/job.h"

#include "runtime/base/text.h"

void spawn_job_add_port(struct spawn_job *job, uint16_t port)
{
    job->ports = mem_resize(job->ports, job->port_count + 1, sizeof *job->ports);
    job->ports[job->port_count++] = port;
}

void spawn_job_add_scratch(struct spawn_job *job, const char *path, int64_t size_limit)
{
    job->scratch = mem_resize(job->scratch, job->scratch_count + 1, sizeof *job->scratch);
    job->scratch[job->scratch_count++] = (struct spawn_volume){mem_strdup(path), size_limit};
}

bool spawn_job_has_scratch(const struct spawn_job *job, const char *path)
{
    for (size_t i = 0; i < job->scratch_count; i++) {
        if (text_equal(job->scratch[i].path, path))
            return true;
    }
    return false;
}

void spawn_job_free(struct spawn_job *job)
{
    strlist_free(&job->command);
    strlist_free(&job->env);
    strlist_free(&job->ro);
    for (size_t i = 0; i < job->scratch_count; i++)
        mem_free(&job->scratch[i].path);
    mem_free(&job->scratch);
    mem_free(&job->ports);
    mem_free(&job->trusted);
    mem_free(&job->rootfs);
    mem_free(&job->workspace);
    mem_free(&job->mount_path);
    *job = (struct spawn_job){0};
}

json_t *spawn_job_encode(const struct spawn_job *job)
{
    json_t *ports = json_array();
    for (size_t i = 0; i < job->port_count; i++)
        json_array_append_new(ports, json_integer(job->ports[i]));
    json_t *scratch = json_array();
    for (size_t i = 0; i < job->scratch_count; i++)
        json_array_append_new(scratch,
                              json_pack("{s:o, s:I}", "path", json_text(job->scratch[i].path),
                                        "sizeLimit", (json_int_t)job->scratch[i].size_limit));

    // clang-format off
    return json_pack("{s:o, s:o, s:o, s:i, s:o*,"
                     " s:I, s:I, s:I, s:o*, s:b, s:o, s:o, s:o, s:o, s:b, s:b}",
                     "command", json_from_strlist(&job->command),
                     "env", json_from_strlist(&job->env),
                     "ports", ports,
                     "proxyPort", job->proxy_port,
                     "trusted", json_text(job->trusted),
                     "cpuMillis", (json_int_t)job->cpu_millis,
                     "memoryBytes", (json_int_t)job->memory_bytes,
                     "maxProcesses", (json_int_t)job->max_processes,
                     "rootfs", json_text(job->rootfs),
                     "readOnlyRoot", job->read_only_root,
                     "scratch", scratch,
                     "ro", json_from_strlist(&job->ro),
                     "workspace", json_text(job->workspace),
                     "mountPath", json_text(job->mount_path),
                     "borrowed", job->borrowed,
                     "writableGit", job->writable_git);
    // clang-format on
}

bool spawn_job_decode(const json_t *json, struct spawn_job *job)
{
    json_get_strlist(json, "command", &job->command);
    json_get_strlist(json, "env", &job->env);
    json_get_strlist(json, "ro", &job->ro);
    job->proxy_port = (uint16_t)json_get_int(json, "proxyPort", 0);
    job->trusted = mem_strdup(json_get_text(json, "trusted"));
    job->cpu_millis = json_get_int(json, "cpuMillis", 0);
    job->memory_bytes = json_get_int(json, "memoryBytes", 0);
    job->max_processes = json_get_int(json, "maxProcesses", 0);
    job->rootfs = mem_strdup(json_get_text(json, "rootfs"));
    job->read_only_root = json_get_bool(json, "readOnlyRoot", true);
    job->workspace = mem_strdup(json_get_text(json, "workspace"));
    job->mount_path = mem_strdup(json_get_text(json, "mountPath"));
    job->borrowed = json_get_bool(json, "borrowed", true);
    job->writable_git = json_get_bool(json, "writableGit", false);

    size_t i;
    const json_t *item;
    json_array_foreach(json_object_get(json, "ports"), i, item)
        spawn_job_add_port(job, (uint16_t)json_integer_value(item));
    json_array_foreach(json_object_get(json, "scratch"), i, item) {
        const char *path = json_get_text(item, "path");
        if (path == NULL)
            return false;
        spawn_job_add_scratch(job, path, json_get_int(item, "sizeLimit", 0));
    }
    return job->workspace != NULL && job->mount_path != NULL;
}

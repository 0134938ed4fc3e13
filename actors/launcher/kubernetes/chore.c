/* The steps that touch the content volume, which run in libuv's work pool. */
#include <stdlib.h>

#include "actors/launcher/kubernetes/site.h"
#include "proto/kube/proxy.h"
#include "runtime/base/text.h"

struct chore {
    uv_work_t work;
    struct site *site; /* NULL once that is gone. */
    char *uid;         /* Of the claim whose files it makes; NULL if it removes them. */
    struct pod_files files;
    struct berth_error err;
};

static void run(uv_work_t *work)
{
    struct chore *chore = CONTAINER_OF(work, struct chore, work);
    if (chore->uid != NULL)
        pod_files_make(&chore->files, &chore->err);
    else
        pod_files_remove(&chore->files);
}

static void conclude(struct site *site, const struct chore *chore)
{
    site->chore = NULL;
    site->tidy = chore->uid == NULL;
    site_wake(site);
    if (chore->uid == NULL || !text_equal(chore->uid, site->stay.owner.uid))
        return;
    if (chore->err.reason != NULL) {
        site_report(site, &chore->err);
        return;
    }
    mem_set(&site->fleet->tools, chore->files.tools);
    site->stay.inode = chore->files.inode;
    site->stay.files_are_there = true;
}

static void on_done(uv_work_t *work, int status UNUSED)
{
    struct chore *chore = CONTAINER_OF(work, struct chore, work);
    if (chore->site != NULL)
        conclude(chore->site, chore);
    pod_files_free(&chore->files);
    berth_error_clear(&chore->err);
    free(chore->uid);
    free(chore);
}

static struct chore *chore_new(struct site *site)
{
    struct chore *chore = site->chore = mem_zalloc(sizeof *chore);
    chore->site = site;
    chore->files.root = mem_strdup(site->fleet->settings->content_root);
    pod_files_name(&chore->files, site->namespace, site->lineage);
    return chore;
}

void step_make_files(struct site *site)
{
    struct chore *chore = chore_new(site);
    chore->uid = mem_strdup(site->stay.owner.uid);
    chore->files.program_dir = mem_strdup(site->fleet->program_dir);
    chore->files.tools = mem_strdup(site->fleet->tools);
    chore->files.directory = mem_strdup(site->stay.sandbox->tenancy->directory);
    chore->files.trusted = site_secret_text(site, KUBE_PROXY_TRUSTED);
    uv_queue_work(actor_loop(site->fleet->self), &chore->work, run, on_done);
}

void step_remove_files(struct site *site)
{
    uv_queue_work(actor_loop(site->fleet->self), &chore_new(site)->work, run, on_done);
}

void chore_disown(struct chore *chore)
{
    if (chore != NULL)
        chore->site = NULL;
}

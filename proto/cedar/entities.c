#include "proto/cedar/entities.h"

#include <stdlib.h>

#include "proto/excerpt.h"

/* An entity begins with its uid. */
static int by_uid(const void *a, const void *b)
{
    return cedar_compare(a, b);
}

struct cedar_entity *cedar_entity_find(struct cedar_run *run, struct cedar_value uid)
{
    run->cost += uid.weight;
    if (run->entity_count == 0)
        return NULL;
    return bsearch(&uid, run->entities, run->entity_count, sizeof *run->entities, by_uid);
}

const char *cedar_entity_name(struct cedar_run *run, struct cedar_value uid)
{
    run->cost += uid.weight;
    return cedar_error(run->arena, "%s::%s", uid.items[0].bytes, excerpt(uid.items[1].bytes).text)
        .bytes;
}

static void push(struct cedar_entity **stack, struct cedar_entity *entity)
{
    entity->next = *stack;
    *stack = entity;
}

static struct cedar_entity *pop(struct cedar_entity **stack)
{
    struct cedar_entity *top = *stack;
    if (top != NULL)
        *stack = top->next;
    return top;
}

bool cedar_entity_is_in(struct cedar_run *run, struct cedar_value uid, struct cedar_value groups)
{
    if (cedar_set_has(groups, &uid))
        return true;
    uint64_t search = ++run->last_search;
    struct cedar_entity *stack = NULL;
    for (struct cedar_entity *at = cedar_entity_find(run, uid); at != NULL; at = pop(&stack)) {
        for (size_t i = 0; i < at->parents.count; i++) {
            if (cedar_set_has(groups, &at->parents.items[i]))
                return true;
            struct cedar_entity *parent = cedar_entity_find(run, at->parents.items[i]);
            if (parent != NULL && parent->search != search) {
                parent->search = search;
                push(&stack, parent);
            }
        }
    }
    return false;
}

/* Passes each entity once all its children have been passed. Those in a cycle never are. */
static bool has_cycle(struct cedar_run *run)
{
    for (size_t i = 0; i < run->entity_count; i++) {
        struct cedar_value parents = run->entities[i].parents;
        for (size_t j = 0; j < parents.count; j++) {
            struct cedar_entity *parent = cedar_entity_find(run, parents.items[j]);
            if (parent != NULL)
                parent->children++;
        }
    }
    struct cedar_entity *stack = NULL;
    for (size_t i = 0; i < run->entity_count; i++)
        if (run->entities[i].children == 0)
            push(&stack, &run->entities[i]);
    size_t passed = 0;
    for (const struct cedar_entity *at; (at = pop(&stack)) != NULL; passed++) {
        for (size_t i = 0; i < at->parents.count; i++) {
            struct cedar_entity *parent = cedar_entity_find(run, at->parents.items[i]);
            if (parent != NULL && --parent->children == 0)
                push(&stack, parent);
        }
    }
    return passed < run->entity_count;
}

static bool are_alike(const struct cedar_entity *a, const struct cedar_entity *b)
{
    return cedar_compare(&a->attributes, &b->attributes) == 0 &&
           cedar_compare(&a->tags, &b->tags) == 0 && cedar_compare(&a->parents, &b->parents) == 0;
}

struct cedar_value cedar_entities_adopt(struct cedar_run *run, struct cedar_entity *entities,
                                        size_t count)
{
    qsort(entities, count, sizeof *entities, by_uid);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || by_uid(&entities[kept - 1], &entities[i]) != 0)
            entities[kept++] = entities[i];
        else if (!are_alike(&entities[kept - 1], &entities[i]))
            return cedar_error(run->arena, "%s is there twice",
                               cedar_entity_name(run, entities[i].uid));
    }
    run->entities = entities;
    run->entity_count = kept;
    if (has_cycle(run))
        return cedar_error(run->arena, "an entity is among its own ancestors");
    return cedar_bool(true);
}

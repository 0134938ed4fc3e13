/* An intrusive, doubly linked list. Zero values are an empty list and an unlinked node. */
#pragma once

#include "runtime/base/mem.h"

struct list_node {
    struct list_node *next, *prev;
};

struct list {
    struct list_node *first, *last;
    size_t count;
};

/* Declares `node` and visits each in turn. The body may remove `node`, and no other. */
#define list_each(node, list)                                                                      \
    for (struct list_node * (node) = (list)->first, *node##_next;                                  \
         (node) != NULL && (node##_next = (node)->next, true); (node) = node##_next)

/* Puts `node` after `after`, or first if that is NULL. */
static inline void list_insert(struct list *list, struct list_node *after, struct list_node *node)
{
    struct list_node **forward = after != NULL ? &after->next : &list->first;
    struct list_node **backward = *forward != NULL ? &(*forward)->prev : &list->last;
    *node = (struct list_node){.next = *forward, .prev = after};
    *forward = node;
    *backward = node;
    list->count++;
}

static inline void list_append(struct list *list, struct list_node *node)
{
    list_insert(list, list->last, node);
}

static inline void list_remove(struct list *list, struct list_node *node)
{
    *(node->prev != NULL ? &node->prev->next : &list->first) = node->next;
    *(node->next != NULL ? &node->next->prev : &list->last) = node->prev;
    *node = (struct list_node){0};
    list->count--;
}

/* Whether a node that is in this list or in none is in this one. */
static inline bool list_holds(const struct list *list, const struct list_node *node)
{
    return node->prev != NULL || list->first == node;
}

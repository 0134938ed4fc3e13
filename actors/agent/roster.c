#include "actors/agent/roster.h"

#include <stdlib.h>
#include <string.h>

#include "proto/resource/catalog.h"

/* A handle has no control character in it, so no two pairs make one key. */
static char *key_of(const char *session, const char *handle)
{
    return mem_format("%s\n%s", handle, session);
}

static struct seat *queued(const struct list_node *node)
{
    return node != NULL ? CONTAINER_OF(node, struct seat, in_queue) : NULL;
}

struct seat *roster_find(const struct roster *roster, const char *session, const char *handle)
{
    AUTO(mem_free) char *key = key_of(session, handle);
    return map_get(&roster->seats, key);
}

static void enqueue(struct roster *roster, struct seat *seat)
{
    const struct seat *last = queued(roster->queue.last);
    seat->ticket = last != NULL ? last->ticket + 1 : 0;
    list_append(&roster->queue, &seat->in_queue);
}

struct seat *roster_add(struct roster *roster, const char *session, const char *handle,
                        enum seat_stage stage, int64_t arrival)
{
    AUTO(mem_free) char *key = key_of(session, handle);
    struct seat *seat = mem_zalloc(sizeof *seat);
    seat->key = map_put(&roster->seats, key, seat);
    seat->stage = stage;
    seat->arrival = arrival;
    if (arrival > roster->last_arrival)
        roster->last_arrival = arrival;
    if (stage == SEAT_QUEUED)
        enqueue(roster, seat);
    roster->holding += stage == SEAT_HOLDING;

    struct list *peers = map_get(&roster->sessions, session);
    if (peers == NULL) {
        peers = mem_zalloc(sizeof *peers);
        map_put(&roster->sessions, session, peers);
    }
    list_append(peers, &seat->in_session);
    return seat;
}

void roster_rank(struct roster *roster, struct seat *seat, int32_t priority)
{
    seat->priority = priority;
    struct list_node *ahead = seat->in_queue.prev;
    while (ahead != NULL && queued(ahead)->priority < priority)
        ahead = ahead->prev;
    if (ahead == seat->in_queue.prev)
        return;
    list_remove(&roster->queue, &seat->in_queue);
    list_insert(&roster->queue, ahead, &seat->in_queue);
    roster->ragged = true;
}

void roster_advance(struct roster *roster, struct seat *seat, enum seat_stage stage)
{
    if (stage <= seat->stage)
        return;
    if (seat->stage == SEAT_QUEUED) {
        roster->ragged |= seat->in_queue.prev != NULL && seat->in_queue.next != NULL;
        list_remove(&roster->queue, &seat->in_queue);
    }
    roster->holding += (stage == SEAT_HOLDING) - (seat->stage == SEAT_HOLDING);
    seat->stage = stage;
}

void roster_remove(struct roster *roster, struct seat *seat)
{
    const char *session = strchr(seat->key, '\n') + 1;
    struct list *peers = map_get(&roster->sessions, session);
    list_remove(peers, &seat->in_session);
    if (peers->count == 0)
        free(map_remove(&roster->sessions, session));

    roster_advance(roster, seat, SEAT_DONE);
    free(map_remove(&roster->seats, seat->key));
}

void roster_free(struct roster *roster)
{
    map_each(entry, &roster->seats)
        roster_remove(roster, entry->value);
    map_free(&roster->seats);
    map_free(&roster->sessions);
}

static int by_turn(const void *left, const void *right)
{
    const struct seat *a = *(const struct seat *const *)left;
    const struct seat *b = *(const struct seat *const *)right;
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

void roster_sort(struct roster *roster)
{
    AUTO(mem_free) struct seat **seats = mem_array(roster->queue.count, sizeof *seats);
    size_t count = 0;
    list_each(node, &roster->queue)
        seats[count++] = queued(node);
    qsort(seats, count, sizeof *seats, by_turn);

    roster->queue = (struct list){0};
    for (size_t i = 0; i < count; i++)
        enqueue(roster, seats[i]);
}

struct seat *roster_first_queued(const struct roster *roster)
{
    return queued(roster->queue.first);
}

int64_t roster_position(struct roster *roster, const struct seat *seat)
{
    if (seat->stage != SEAT_QUEUED)
        return 0;
    if (roster->ragged) {
        int64_t ticket = 0;
        list_each(node, &roster->queue)
            queued(node)->ticket = ticket++;
        roster->ragged = false;
    }
    return seat->ticket - roster_first_queued(roster)->ticket + 1;
}

int64_t roster_count(const struct roster *roster, const char *session, const char *sandbox)
{
    const struct list *peers = map_get(&roster->sessions, session);
    if (peers == NULL || sandbox == NULL)
        return peers != NULL ? (int64_t)peers->count : 0;
    int64_t count = 0;
    list_each(node, peers)
        count += handle_is_of(CONTAINER_OF(node, struct seat, in_session)->key, sandbox);
    return count;
}

/* What is known of one collection, from three sources that overtake one another: lists, a watch,
 * and the answers to one's own writes. The highest resourceVersion wins. The zero value is empty.
 */
#pragma once

#include "runtime/base/json.h"
#include "runtime/base/map.h"

struct ledger {
    struct map entries; /* By NAMESPACE/NAME. */
    uint64_t position;  /* Every change up to this version has been taken in. */
    /* As `changed` in actors/kube/mirror.h. It may call the two `note` functions. */
    void (*changed)(void *user, const json_t *was, const json_t *now);
    void *user;
};

void ledger_free(struct ledger *ledger);

const json_t *ledger_get(const struct ledger *ledger, const char *namespace, const char *name);
void ledger_each(const struct ledger *ledger, void (*visit)(void *context, const json_t *object),
                 void *context);

/* Those that are given objects take references to them. Each object has a name. */

/* `items` is the whole collection as it was at `version`. */
void ledger_take_list(struct ledger *ledger, const json_t *items, uint64_t version);
void ledger_take_event(struct ledger *ledger, json_t *object, bool deleted);
void ledger_note(struct ledger *ledger, json_t *object);
void ledger_note_gone(struct ledger *ledger, const char *namespace, const char *name,
                      const char *uid);

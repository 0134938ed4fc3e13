/* What the parts of claim_step share. */
#pragma once

#include "actors/claim/step.h"

/* moves.c: changes to the record. Each that needs a write counts in `edits`. */
void claim_move(struct claim *claim, enum claim_phase phase, int64_t now_ms, const char *reason,
                const char *message);
void claim_start_clock(struct claim *claim, int64_t now_ms); /* Of the startup timeout. */
void claim_provision(struct claim *claim, int64_t now_ms, const char *reason, const char *message);
void claim_use(struct claim *claim, int64_t now_ms);
void claim_fail(struct claim *claim, const struct claim_event *event, const char *reason,
                const char *message);
void claim_reap(struct claim *claim, int64_t now_ms, const char *reason);

/* pursue.c: the effects that are due once the event has been taken in. */
struct claim_effects claim_pursue(struct claim *claim, const struct claim_event *event);

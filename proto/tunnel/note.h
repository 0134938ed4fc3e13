/* What the two ends of a tunnel tell each other. Each may be repeated, and is on each new tunnel.
 *
 *     service: {"job": JOB, "repo": URL}     what to run (proto/spawn/job.h); it comes first
 *     service: {"run": true}                 the work is in place
 *     host:    {"state": STATE, "message"}   what became of that
 */
#pragma once

#define NOTE_JOB "job"
#define NOTE_REPO "repo"
#define NOTE_RUN "run"
#define NOTE_STATE "state"
#define NOTE_MESSAGE "message"

#define NOTE_READY "ready"   /* Every port answers. */
#define NOTE_EXITED "exited" /* Another start may work. */
#define NOTE_FAILED "failed" /* None will. */

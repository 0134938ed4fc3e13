/* Errors, the version, and the rules that hold for every call.
 *
 * Ownership. A call copies the strings and structs that it is given, unless it says that it takes
 * or keeps one. A `context` stays yours, and is only handed back. A `const` result is borrowed from
 * the argument that it came from. What a callback is lent is valid until that returns. No pointer
 * may be NULL unless its call says so.
 *
 * Errors. A call that can fail has `err` as its last parameter, and lists its reasons. On failure
 * it returns -1, NULL or the address 0, and stores a new error in *err, for the caller to free. On
 * success *err is left alone. `err` may be NULL. When memory runs out, the process aborts.
 *
 * Threads. The library's threads block every signal but those of faults, and use the C locale. A
 * callback runs on one of them unless it says otherwise, and must not block, throw or jump out.
 *
 * Growth. Each struct that you fill begins with `struct_size`. Set that to the struct's size, and
 * zero what you do not use. Later releases add members only at the end, where zero keeps the old
 * behaviour. A size that is too small is refused as BadRequest; a member that is set, and that
 * this release does not know, as Unsupported. Later releases may also add reasons, phases and the
 * values of enums. */
#ifndef BERTH_BASE_H
#define BERTH_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define BERTH_PUBLIC extern "C" __attribute__((visibility("default")))
#else
#define BERTH_PUBLIC extern __attribute__((visibility("default")))
#endif

/* The release that is loaded, as MAJOR.MINOR.PATCH. The string is static.
 * Threads: any. */
BERTH_PUBLIC const char *berth_version(void);

struct berth_error;

/* One CamelCase word, for programs. Its spelling does not change.
 * Threads: any. */
BERTH_PUBLIC const char *berth_error_reason(const struct berth_error *err);

/* What failed and why, for people. Its wording may change.
 * Threads: any. */
BERTH_PUBLIC const char *berth_error_message(const struct berth_error *err);

/* NULL is fine.
 * Threads: any. */
BERTH_PUBLIC void berth_error_free(struct berth_error *err);

/* Is lent a line of the log, printable and without a line feed. Any thread may call it, and several
 * at once. It makes no call on a system or a service. */
typedef void berth_log_fn(void *context, const char *line);

#endif

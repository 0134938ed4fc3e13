/* berth-browser's own line to Chromium, by the DevTools protocol. It only looks.
 *
 * agent-browser shows only the current page's cookies, and starts a new browser in place of one
 * that crashed without saying so. This line sees every cookie and tab, and ends with its browser.
 * Each call fails as Timeout, or as Gone once the browser is. */
#pragma once

#include "runtime/base/json.h"
#include "tools/browser/patience.h"

struct devtools;

/* `url` is ws://IP:PORT/PATH. */
struct devtools *devtools_open(const char *url, const struct patience *patience,
                               struct berth_error *err);
void devtools_close(struct devtools **devtools);
int devtools_port(const struct devtools *devtools);

/* Appends the address of each tab. */
int devtools_tabs(struct devtools *devtools, const struct patience *patience, struct strlist *urls,
                  struct berth_error *err);
/* Each sets one member of a storage state: every cookie, and the storage of every tab and of its
 * frames from other sites. The second times out on a page that is busy, shows a dialog or refuses.
 */
int devtools_cookies(struct devtools *devtools, const struct patience *patience, json_t *state,
                     struct berth_error *err);
int devtools_origins(struct devtools *devtools, const struct patience *patience, json_t *state,
                     struct berth_error *err);

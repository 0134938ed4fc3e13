/* Where berth-browser finds what it needs. tools/setup and tools/images put the programs there. */
#pragma once

#define BROWSER_PROGRAM "berth-browser"
#define BROWSER_CHROMIUM "/usr/lib/chromium/chromium"
#define BROWSER_AGENT "/usr/local/lib/berth/agent-browser-0.41.2"

/* berth sets these in a sandbox that it delivers storage states to. Each has one item a line. */
#define BROWSER_STATES_VARIABLE "BERTH_STORAGE_STATES"
#define BROWSER_SIGNED_OUT_VARIABLE "BERTH_SIGNED_OUT_URLS"

/* The reasons in errors and in claims' statuses. Programs depend on their spelling. */
#pragma once

#include "runtime/base/error.h"

/* Why the API refuses. */
#define BERTH_REASON_UNAUTHENTICATED "Unauthenticated"
#define BERTH_REASON_SANDBOXES_DISABLED "SandboxesDisabled"
#define BERTH_REASON_MOUNT_NOT_GRANTED "MountNotGranted"
#define BERTH_REASON_CONNECTIONS_NOT_GRANTED "ConnectionsNotGranted"
#define BERTH_REASON_UNKNOWN_RUNTIME "UnknownRuntime"
#define BERTH_REASON_UNKNOWN_SANDBOX "UnknownSandbox"
#define BERTH_REASON_UNKNOWN_CLAIM "UnknownClaim"
#define BERTH_REASON_MOUNT_CONFLICT "MountConflict"
#define BERTH_REASON_MAX_PER_SESSION "MaxPerSession"
#define BERTH_REASON_MAX_INSTANCES "MaxInstances"
#define BERTH_REASON_CLAIM_FAILED "ClaimFailed"
#define BERTH_REASON_UNSUPPORTED "Unsupported" /* The launcher lacks an optional operation. */
#define BERTH_REASON_METHOD_NOT_ALLOWED "MethodNotAllowed"

/* Why the store refuses. */
#define BERTH_REASON_NOT_FOUND "NotFound"
#define BERTH_REASON_CONFLICT "Conflict"
#define BERTH_REASON_STORE_FAILED "StoreFailed"

/* Why a claim fails. */
#define BERTH_REASON_CLASS_NOT_FOUND "ClassNotFound"
#define BERTH_REASON_PORT_NOT_FOUND "PortNotFound"
#define BERTH_REASON_CLASS_REFUSED "ClassRefused" /* The launcher cannot honour the class. */
#define BERTH_REASON_UNKNOWN_LAUNCHER "UnknownLauncher"
#define BERTH_REASON_LAUNCH_FAILED "LaunchFailed"
#define BERTH_REASON_LAUNCH_TIMEOUT "StartupTimeout"
#define BERTH_REASON_SANDBOX_EXITED "SandboxExited"
#define BERTH_REASON_NOT_READY "NotReady" /* No failure yet: what a sandbox waits for. */
#define BERTH_REASON_CRASH_LOOP "CrashLoop"
#define BERTH_REASON_WORKSPACE "WorkspaceFailed"
#define BERTH_REASON_WORKSPACE_FULL "WorkspaceTooLarge"
#define BERTH_REASON_SYNC_FAILED "SyncFailed"

/* Why a remote provider's operation fails. */
#define BERTH_REASON_MISSING_CREDENTIAL "MissingCredential"
#define BERTH_REASON_QUOTA "QuotaExceeded"
#define BERTH_REASON_RATE_LIMITED "RateLimited"
#define BERTH_REASON_PROVIDER_FAILED "ProviderFailed"
#define BERTH_REASON_CANCELLED "Cancelled"

/* Why a tool call fails. */
#define BERTH_REASON_BAD_TOOL_CALL "BadToolCall"    /* No such tool, or not with such arguments. */
#define BERTH_REASON_TOOL_SERVER "ToolServerFailed" /* A sandbox's server broke the protocol. */
#define BERTH_REASON_POLICY_DENIED "PolicyDenied"
#define BERTH_REASON_POLICY_UNREACHABLE "PolicyUnreachable"

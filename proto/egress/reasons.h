/* Why a proxy refuses. Programs depend on their spelling. */
#pragma once

#include "proto/reasons.h"

#define BERTH_REASON_HOST_NOT_ALLOWED "HostNotAllowed"
#define BERTH_REASON_REQUEST_NOT_ALLOWED "RequestNotAllowed" /* By any rule for its host. */
#define BERTH_REASON_PRIVATE_ADDRESS "PrivateAddress"
#define BERTH_REASON_HOST_MISMATCH "HostMismatch" /* Between CONNECT, SNI, the URL and Host. */
#define BERTH_REASON_WRONG_PLACEHOLDER "WrongPlaceholder"
#define BERTH_REASON_SECRET_UNAVAILABLE "SecretUnavailable"
#define BERTH_REASON_BAD_RESPONSE "BadResponse" /* The origin's answer cannot be passed on. */

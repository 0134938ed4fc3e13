/* The names that belong to the systems whose wire formats berth follows. */
#pragma once

#define OMNIA_HEADER_SESSION "X-Omnia-Session-Id"
#define OMNIA_HEADER_DELEGATION "X-Omnia-Delegation"

/* What a request for a decision says of a tool call. A name follows each of the last two. */
#define OMNIA_HEADER_TOOL "X-Omnia-Tool-Name"
#define OMNIA_HEADER_REGISTRY "X-Omnia-Tool-Registry"
#define OMNIA_HEADER_AGENT "X-Omnia-Agent-Name"
#define OMNIA_HEADER_NAMESPACE "X-Omnia-Namespace"
#define OMNIA_HEADER_USER "X-Omnia-User-Id"
#define OMNIA_HEADER_CLAIM "X-Omnia-Claim-"
#define OMNIA_HEADER_PARAM "X-Omnia-Param-"
#define OMNIA_TOKEN_ORIGIN "client-key" /* Of a caller who has one of berth's bearer tokens. */

/* A dashboard's JWT. */
#define OMNIA_DASHBOARD_ISSUER "omnia-dashboard"
#define OMNIA_DASHBOARD_AUDIENCE "omnia-facade"
#define OMNIA_DASHBOARD_ORIGIN "management-plane"
#define OMNIA_JWKS_VARIABLE "OMNIA_MGMT_PLANE_JWKS_URL"

/* The tokens that are minted from it. */
#define OMNIA_SESSION_AUDIENCE "omnia/session"
#define OMNIA_SANDBOX_AUDIENCE "omnia/sandbox-api"

/* The app.kubernetes.io/name of the pods that agents run in. */
#define OMNIA_AGENT_NAME "omnia-agent"

/* What stands for a secret in a sandbox begins so. */
#define EGRESS_PLACEHOLDER_PREFIX "oa_cred_"

/* A managed host's identity. */
#define OMNIGENT_HEADER_TOKEN "X-Omnigent-Host-Token"
#define OMNIGENT_TOKEN_VARIABLE "OMNIGENT_HOST_TOKEN"
#define OMNIGENT_ID_VARIABLE "OMNIGENT_HOST_ID"
#define OMNIGENT_NAME_VARIABLE "OMNIGENT_HOST_NAME"

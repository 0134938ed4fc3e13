# /openapi.json, less what openapi.c adds: the version, the paths, and the resources' schemas.
openapi: 3.1.0
info:
  title: berth
  summary: Sandboxes for AI agents
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: From `berth token`. The service's owner needs none on api.sock.
  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [reason, message]
          properties:
            reason: {type: string, description: One word for programs, examples: [UnknownClaim]}
            message: {type: string}

    SandboxKey:
      type: object
      additionalProperties: false
      required: [runtime, session, handle]
      properties:
        runtime: &runtime {type: string, description: The name of an AgentRuntime}
        namespace: &namespace {type: string, description: "Left out: the token's, or `default`"}
        session: &session {type: string, minLength: 1, description: Up to 256 bytes of UTF-8}
        handle: &handle {type: string, description: SANDBOX/INSTANCE, examples: [codegen/default]}
    AcquireRequest:
      type: object
      additionalProperties: false
      required: [runtime, session, handle]
      properties:
        runtime: *runtime
        namespace: *namespace
        session: *session
        handle: *handle
        wait: {type: boolean, default: true}
        timeoutSeconds: {type: number, minimum: 0, maximum: 3600, default: 120}
        mount:
          type: object
          description: Needs a person's delegation token in the header X-Omnia-Delegation.
          additionalProperties: false
          required: [role]
          properties:
            role: {type: string}
            params: {type: object, additionalProperties: {type: string}}
        overrides: &overrides
          type: object
          description: The owner's flags of `berth run`. Paths are absolute.
          additionalProperties: false
          properties:
            launcher: {type: string}
            env: {type: array, items: {type: string, description: NAME=VALUE}}
            dir: {type: string}
            from: {type: string}
            repo: {type: string}
            ro: &strings {type: array, items: {type: string}}
            writableGit: {type: boolean}
            allow: *strings
            secrets:
              type: array
              items:
                type: object
                additionalProperties: false
                required: [host]
                properties:
                  host: {type: string}
                  scheme: {type: string, enum: [bearer, basic]}
                  username: {type: string}
                  placeholderEnv: {type: string}
                  value: {type: string, description: "Kept in memory only. Left out, it is unreadable"}
    SecretsRequest:
      type: object
      additionalProperties: false
      required: [runtime, session, handle, overrides]
      properties:
        runtime: *runtime
        namespace: *namespace
        session: *session
        handle: *handle
        overrides: *overrides
    Refusals:
      type: object
      required: [refusals, omitted]
      properties:
        refusals: {type: array, items: {type: string, description: "REASON: MESSAGE"}}
        omitted: {type: integer, description: How many more there were}
    Grant:
      type: object
      required: [claim, phase, idleTimeoutSeconds]
      properties:
        claim: {type: string}
        uid: {type: string}
        phase: {type: string, enum: [Queued, Provisioning, Bound, Failed, Reaping]}
        position: {type: integer, minimum: 1, description: Its place while it is Queued}
        addresses:
          type: array
          items:
            type: object
            required: [name, address]
            properties:
              name: {type: string, description: Of the class's port}
              address: {type: string, description: "unix:PATH on api.sock; otherwise a relay's URL"}
        channel: {type: string, description: The address of the sandbox's first process}
        revision: {type: string, description: That its sandbox was started from}
        idleTimeoutSeconds: {type: number}
        previousWork: {type: string, description: Where this handle's earlier files went}
        proxied: {type: boolean, description: "It has a proxy, whose refusals can be asked for"}
    SessionRequest:
      type: object
      additionalProperties: false
      required: [runtime, host_type]
      properties:
        runtime: *runtime
        namespace: *namespace
        host_type: {type: string, enum: [managed]}
        provider: {type: string, description: "A remote launcher. Left out: the class's"}
        repo: {type: string, description: The http or https URL of a git repository to clone}
    Session:
      type: object
      required: [session, host_id, handle]
      properties:
        session: *session
        host_id: {type: string, description: The name of its Host}
        handle: *handle
    SyncReport:
      type: object
      required: [claim, syncedTo]
      properties:
        claim: {type: string}
        syncedTo: &syncedTo
          type: [string, "null"]
          description: Relative to the content root; null for an empty or mounted workspace
        skipped: *strings
        skippedCount: {type: integer}
    Logs:
      type: object
      required: [text, omittedBytes]
      properties:
        text: {type: string}
        omittedBytes: {type: integer, description: Earlier output that is no longer kept}
    SandboxList:
      type: object
      required: [items]
      properties:
        items:
          type: array
          items:
            type: object
            required: [name, class, builtIn, allocation, workspace, maxInstances, handlers]
            properties:
              name: {type: string}
              class: {type: string}
              builtIn: {type: boolean, description: Whether it runs berth-codegen}
              browser: {type: boolean, description: Whether it runs berth-browser}
              revision: {type: string, description: Changes when the entry or its class does}
              allocation: {type: string, enum: [lazy, eager]}
              workspace: {type: string, enum: [claim, session]}
              maxInstances: {type: integer}
              problem: {type: string, description: Why it cannot be used}
              handlers:
                type: array
                items:
                  type: object
                  required: [name, port, transport]
                  properties:
                    name: {type: string}
                    port: {type: string}
                    transport: {type: string, enum: [streamable-http, sse]}
                    allowlist: *strings
                    blocklist: *strings

    ResourceList:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Resource"}}
    Change:
      type: object
      required: [kind, namespace, name, result]
      properties:
        kind: {type: string}
        namespace: {type: string, description: Empty for a kind that has none}
        name: {type: string}
        result: {type: string, enum: [created, configured, unchanged, deleted]}
        claim: {type: string, description: Here and below as in the release of a claim}
        syncedTo: *syncedTo
        skipped: *strings
        skippedCount: {type: integer}
    ChangeList:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Change"}}

    Identity:
      oneOf:
        - type: object
          required: [owner, contentRoot]
          properties:
            owner: {const: true}
            contentRoot: {type: string}
        - type: object
          required: [runtime, namespace, subject, expiresAt]
          properties:
            runtime: *runtime
            namespace: {type: string}
            subject: {type: string, description: The same for every request with one token}
            expiresAt: &time {type: string, format: date-time}
        - type: object
          required: [runtimes, namespace, serviceAccount, subject]
          properties:
            runtime: *runtime
            runtimes: {type: array, items: *runtime, description: Those that run as it}
            namespace: {type: string}
            serviceAccount: {type: string}
            subject: {type: string, description: The ServiceAccount's uid}
    RuntimeKey:
      type: object
      additionalProperties: false
      required: [runtime]
      properties:
        runtime: *runtime
        namespace: *namespace
    TokenRequest:
      type: object
      additionalProperties: false
      required: [runtime]
      properties:
        runtime: *runtime
        namespace: *namespace
        ttlSeconds: {type: number, exclusiveMinimum: 0, maximum: 315360000, default: 86400}
    Token:
      type: object
      required: [token, expiresAt]
      properties:
        token: {type: string}
        expiresAt: *time
    Revoked:
      type: object
      required: [revoked]
      properties:
        revoked: {type: integer, description: How many tokens there were}

    ExchangeRequest:
      type: object
      required: [grant_type, subject_token, runtime, session]
      properties:
        grant_type: {const: "urn:ietf:params:oauth:grant-type:token-exchange"}
        subject_token: {type: string, description: "A dashboard's JWT, or a session token"}
        subject_token_type: {type: string, examples: ["urn:ietf:params:oauth:token-type:jwt"]}
        audience:
          description: "Left out: that of the token after the subject's"
          enum: [omnia/session, omnia/sandbox-api]
        runtime: *runtime
        namespace: *namespace
        session: *session
    Exchange:
      type: object
      required: [access_token, issued_token_type, token_type, expires_in]
      properties:
        access_token: {type: string}
        issued_token_type: {type: string}
        token_type: {const: Bearer}
        expires_in: {type: integer}
    UserTokenRequest:
      type: object
      additionalProperties: false
      required: [user, role, runtime]
      properties:
        user: {type: string, minLength: 1}
        role: {enum: [viewer, editor, owner]}
        runtime: *runtime
        namespace: *namespace
        session: *session
        ttlSeconds: {type: number, exclusiveMinimum: 0, maximum: 86400, default: 300}
    KeySet:
      type: object
      required: [keys]
      properties:
        keys: {type: array, items: {type: object, description: An RSA JSON Web Key}}

    DecisionRequest:
      type: object
      properties:
        headers: &textMap {type: [object, "null"], additionalProperties: {type: string}}
        body: {type: [object, "null"], description: The tool's arguments}
        identity:
          type: [object, "null"]
          properties:
            origin: {type: string}
            subject: {type: string}
            endUser: {type: string}
            workspace: {type: string}
            agent: {type: string}
            claims: *textMap
        deriveHeaders:
          type: boolean
          description: Add the headers of the runtime, its registry, the arguments and the claims
        bodyOmitted: {type: boolean, description: The arguments were too large to send}
    Decision:
      type: object
      required: [allow, deniedBy, message, mode, wouldDeny, injectedHeaders]
      properties:
        allow: {type: boolean}
        deniedBy: {type: string}
        message: {type: string}
        mode: {type: string, enum: ["", enforce, audit]}
        wouldDeny: {type: boolean}
        injectedHeaders: *textMap
    DecisionError:
      type: object
      required: [error]
      properties:
        error: {type: string, examples: [malformed_request]}

    AuditPage:
      type: object
      required: [items, cursor, more, missed, damaged]
      properties:
        items: {type: array, items: {type: object}}
        cursor: {type: string, description: Where to read on from}
        more: {type: boolean, description: The page stops short of the log's end}
        missed: {type: boolean, description: Records after the given cursor were rotated away}
        damaged: {type: integer, description: How many lines were skipped as unreadable}

    Text: {type: string}
    Document: {type: object}

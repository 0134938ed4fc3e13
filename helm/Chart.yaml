apiVersion: v2
name: berth
description: Sandboxes for AI agents, each a pod of its own
type: application
version: 0.1.0
appVersion: 0.1.0
# ValidatingAdmissionPolicy is stable from 1.30.
kubeVersion: ">=1.30.0-0"
keywords: [sandbox, agents, mcp]

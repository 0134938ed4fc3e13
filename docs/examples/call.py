"""Acquires a sandbox, runs a command in it, and releases it. It needs only the standard library.

BERTH_URL and BERTH_TOKEN name the service.
"""

import json
import os
import sys
import uuid
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

REVISION = "2026-07-28"  # Of MCP. This one needs no handshake.


def post(url: str, body: dict[str, Any], headers: dict[str, str] | None = None) -> Any:
    request = Request(url, json.dumps(body).encode(), headers or {})
    request.add_header("Authorization", f"Bearer {os.environ['BERTH_TOKEN']}")
    request.add_header("Content-Type", "application/json")
    try:
        with urlopen(request) as response:
            return json.load(response)
    except HTTPError as refusal:
        sys.exit(f"{url}: {refusal.code} {refusal.read().decode()}")


def call_tool(address: str, name: str, arguments: dict[str, Any]) -> str:
    meta = {"io.modelcontextprotocol/protocolVersion": REVISION,
            "io.modelcontextprotocol/clientCapabilities": {}}
    answer = post(f"{address}/mcp",
                  {"jsonrpc": "2.0", "id": 1, "method": "tools/call",
                   "params": {"name": name, "arguments": arguments, "_meta": meta}},
                  {"Accept": "application/json, text/event-stream", "Mcp-Method": "tools/call",
                   "Mcp-Name": name, "MCP-Protocol-Version": REVISION})
    return "".join(part["text"] for part in answer["result"]["content"])


def main() -> None:
    api = f"{os.environ['BERTH_URL']}/v1/sandboxes"
    key = {"runtime": "default", "session": str(uuid.uuid4()), "handle": "codegen/default"}

    grant = post(f"{api}/acquire", key)
    while grant["phase"] != "Bound":  # It keeps its place in the queue.
        grant = post(f"{api}/acquire", key)
    try:
        address = next(port["address"] for port in grant["addresses"] if port["name"] == "mcp")
        print(call_tool(address, "Bash", {"command": "echo $((6 * 7)) | tee answer"}).rstrip())
    finally:
        print("work synced to", post(f"{api}/release", key)["syncedTo"])


if __name__ == "__main__":
    main()

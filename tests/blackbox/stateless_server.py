"""An MCP server of revision 2026-07-28, to run in a sandbox. Most of its tools misbehave.

With `endless` as its argument, so does its list of tools."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SCHEMA = {"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}
TOOLS = ["headers", "Bash", "garbage", "hang_up", "huge", "flood", "wrong_id", "ask", "teapot",
         "refuse"]


class Handler(BaseHTTPRequestHandler):
    def begin(self, content_type, status=200):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def answer(self, **members):
        self.begin("application/json")
        answer = {"jsonrpc": "2.0", "id": self.message["id"]} | members
        self.wfile.write(json.dumps(answer).encode())

    def event(self, **members):
        self.wfile.write(f"data: {json.dumps({'jsonrpc': '2.0'} | members)}\n\n".encode())

    def do_POST(self):
        self.message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.message["method"] == "server/discover":
            self.answer(result={"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})
        elif self.message["method"] == "tools/call":
            name = self.message["params"]["name"]
            with open("calls", "a") as calls:
                print(name, file=calls)
            getattr(self, f"tool_{name.lower()}")()
        elif "endless" in sys.argv:
            self.answer(result={"tools": [], "nextCursor": "again"})
        else:
            tools = [{"name": name, "inputSchema": SCHEMA} for name in TOOLS]
            self.answer(result={"tools": [*tools, {"name": "no_schema"}]})

    def tool_headers(self):
        seen = {name.lower(): value for name, value in self.headers.items()}
        self.answer(result={"content": [], "structuredContent": seen})

    def tool_bash(self):
        self.answer(result={"content": [{"type": "text", "text": "the other Bash"}]})

    def tool_garbage(self):
        self.begin("application/json")
        self.wfile.write(b"<html>")

    def tool_hang_up(self):
        pass

    def tool_huge(self):
        self.begin("text/event-stream")
        self.wfile.write(b"data: " + b"x" * (33 << 20))

    def tool_flood(self):
        self.begin("text/event-stream")
        token = self.message["params"]["_meta"]["progressToken"]
        for _ in range(5000):
            self.event(method="notifications/progress",
                       params={"progressToken": token, "progress": 1})
        self.event(id=self.message["id"], result={"content": [{"type": "text", "text": "dry"}]})

    def tool_wrong_id(self):
        self.answer(id="another", result={"content": []})

    def tool_ask(self):
        self.answer(result={"resultType": "input_required", "requestState": "more"})

    def tool_teapot(self):
        self.begin("text/plain", 418)
        self.wfile.write(b"short and stout")

    def tool_refuse(self):
        self.answer(error={"code": -32603, "message": "out of order"})


ThreadingHTTPServer(("127.0.0.1", 8080), Handler).serve_forever()

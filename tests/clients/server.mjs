// A third-party MCP server, made with the official SDK, for the tests to run in a sandbox. It has
// Streamable HTTP with sessions on /mcp, and HTTP+SSE on /sse.
import { randomUUID, webcrypto } from "node:crypto";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";

import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

globalThis.crypto ??= webcrypto; // The SDK expects it, and Debian 12's Node has none.

const text = (value) => ({ content: [{ type: "text", text: value }] });

const tools = {
  echo: ({ words }) => text(words),
  binary: () => text("a\0\ud83d"),
  crash: () => process.exit(1),
  // Reports progress, and then waits to be cancelled.
  linger: async (_, { _meta, sendNotification, signal }) => {
    const cancelled = new Promise((resolve) => signal.addEventListener("abort", resolve));
    await sendNotification({
      method: "notifications/progress",
      params: { progressToken: _meta.progressToken, progress: 5, total: 9, message: "lingering" },
    });
    await cancelled;
    writeFileSync("cancelled", "");
    return text("too late");
  },
};

const sessions = new Map();

async function serve(transport) {
  const server = new Server({ name: "third-party", version: "0" }, { capabilities: { tools: {} } });
  // One tool a page.
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
    const names = Object.keys(tools);
    const page = Number(params?.cursor ?? 0);
    return {
      tools: [{ name: names[page], inputSchema: { type: "object" } }],
      nextCursor: page + 1 < names.length ? String(page + 1) : undefined,
    };
  });
  server.setRequestHandler(CallToolRequestSchema,
                           ({ params }, extra) => tools[params.name](params.arguments, extra));
  await server.connect(transport);
  return transport;
}

createServer(async (request, response) => {
  const url = new URL(request.url, "http://localhost");
  const id = url.searchParams.get("sessionId") ?? request.headers["mcp-session-id"];
  if (id && !sessions.has(id)) {
    response.writeHead(404).end();
  } else if (url.pathname === "/sse") {
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    await serve(transport);
  } else if (url.pathname === "/messages") {
    await sessions.get(id).handlePostMessage(request, response);
  } else {
    const transport = sessions.get(id) ?? await serve(new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (made) => sessions.set(made, transport),
    }));
    await transport.handleRequest(request, response);
  }
}).listen(8080, "127.0.0.1");

// Acquires a sandbox, runs a command in it with the official MCP client, and releases it.
// BERTH_URL and BERTH_TOKEN name the service.
import { randomUUID } from "node:crypto";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

interface Grant {
  phase: string;
  addresses: { name: string; address: string }[];
}

const headers = { Authorization: `Bearer ${process.env.BERTH_TOKEN}` };
const key = { runtime: "default", session: randomUUID(), handle: "codegen/default" };

async function sandboxes<Answer>(verb: string): Promise<Answer> {
  const response = await fetch(`${process.env.BERTH_URL}/v1/sandboxes/${verb}`, {
    method: "POST",
    headers: { ...headers, "Content-Type": "application/json" },
    body: JSON.stringify(key),
  });
  if (!response.ok) throw new Error(`${verb}: ${response.status} ${await response.text()}`);
  return (await response.json()) as Answer;
}

let grant: Grant;
do grant = await sandboxes<Grant>("acquire"); // It keeps its place in the queue.
while (grant.phase !== "Bound");

const client = new Client({ name: "example", version: "1" });
try {
  const port = grant.addresses.find(({ name }) => name === "mcp");
  if (!port) throw new Error("the sandbox has no port named mcp");
  const url = new URL(`${port.address}/mcp`);
  await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers } }));

  const command = "echo $((6 * 7)) | tee answer";
  const { content } = await client.callTool({ name: "Bash", arguments: { command } });
  for (const part of content) if (part.type === "text") console.log(part.text.trimEnd());
} finally {
  await client.close();
  const { syncedTo } = await sandboxes<{ syncedTo: string | null }>("release");
  console.log("work synced to", syncedTo);
}

// Drives an official MCP client for the black-box tests. Its one argument, in JSON, says which
// client and where to connect. It then takes tools/list, tools/call and notifications/cancelled as
// JSON-RPC lines, carries each out through the client, and closes that at the end of its input.
import { createInterface } from "node:readline";

const config = JSON.parse(process.argv[2]);

async function load(...names) {
  const modules = await Promise.all(names.map((name) => import(`@modelcontextprotocol/${name}`)));
  return Object.assign({}, ...modules);
}

const sdk = await (config.major === 1
  ? load("sdk/client/index.js", "sdk/client/stdio.js", "sdk/client/streamableHttp.js",
         "sdk/client/sse.js")
  : load("client", "client/stdio"));

function openTransport() {
  if (config.transport === "stdio") {
    return new sdk.StdioClientTransport(
      { command: config.command, args: config.args, env: process.env });
  }
  const Transport =
    config.transport === "sse" ? sdk.SSEClientTransport : sdk.StreamableHTTPClientTransport;
  return new Transport(new URL(config.url),
                       { requestInit: { headers: { Authorization: `Bearer ${config.token}` } } });
}

const say = (message) => console.log(JSON.stringify(message));
const transport = openTransport();
const client = new sdk.Client({ name: "berth-tests", version: "0" },
                              config.stateless ? { versionNegotiation: { mode: "auto" } } : {});
await client.connect(transport);

const methods = {
  "client/describe": async () => ({
    server: client.getServerVersion(),
    revision: client.getNegotiatedProtocolVersion?.(),
  }),
  "tools/list": () => client.listTools(),
  "tools/call": ({ name, arguments: args }, options) => (config.major === 1
    ? client.callTool({ name, arguments: args }, undefined, options)
    : client.callTool({ name, arguments: args }, options)),
};
const aborts = new Map();

function start({ id, method, params }) {
  aborts.set(id, new AbortController());
  const onprogress = (progress) =>
    say({ method: "notifications/progress", params: { ...progress, progressToken: id } });
  methods[method](params, { signal: aborts.get(id).signal, onprogress }).then(
    (result) => say({ id, result }),
    ({ code, message }) => say({ id, error: { code, message } }));
}

for await (const line of createInterface({ input: process.stdin })) {
  const message = JSON.parse(line);
  if (message.method === "notifications/cancelled") aborts.get(message.params.requestId).abort();
  else start(message);
}
await transport.terminateSession?.();
await client.close();

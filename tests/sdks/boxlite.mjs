// Boxlite's SDK makes, of the stand-in, each call that berth makes, but for /v1/me.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { ApiKeyCredential, BoxliteRestOptions, JsBoxlite } from "@boxlite-ai/boxlite";

const boxlite = JsBoxlite.rest(
  new BoxliteRestOptions({
    url: process.env.BOXLITE_REST_URL,
    credential: ApiKeyCredential.fromEnv(),
    pathPrefix: "acme/eu",
  }),
);
const network = {
  outbound: { mode: "enabled", allowNet: ["berth.example"] },
  inbound: { mode: "disabled" },
};
const box = await boxlite.create(
  { image: "debian:12", entrypoint: ["sleep"], cmd: ["infinity"], user: "0:0", network },
  "checked",
);
await box.start();

writeFileSync("file", "put");
await box.copyIn("file", "/var/tmp/");
const script = "cat /var/tmp/file; printf $WORD >&2; exit 3";
const run = await box.exec("sh", ["-c", script], [["WORD", "said"]]);
const [stdout, stderr] = [await run.stdout(), await run.stderr()];
assert.deepEqual([await stdout.next(), await stderr.next()], ["put", "said"]);
assert.equal((await run.wait()).exitCode, 3);

await boxlite.remove("checked", true);
assert.equal(await boxlite.get("checked"), null);

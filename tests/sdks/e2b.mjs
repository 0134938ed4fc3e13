// E2B's SDK makes, of the stand-in, each call that berth makes.
import assert from "node:assert/strict";
import { Sandbox } from "e2b/dist/index.mjs"; // Debian 12's Node cannot load its CommonJS form.

const HOUR_MS = 3600 * 1000;
await assert.rejects(Sandbox.create({ timeoutMs: 25 * HOUR_MS }), /greater than 24 hours/);
const sandbox = await Sandbox.create("base", {
  timeoutMs: 24 * HOUR_MS,
  metadata: { berth: "checked" },
  network: { allowOut: ["berth.example"], denyOut: ["0.0.0.0/0"], allowPublicTraffic: false },
});

/** @param {string} name */
async function idsOf(name) {
  const listed = await Sandbox.list({ query: { metadata: { berth: name } } }).nextItems();
  return listed.map((each) => each.sandboxId);
}
assert.deepEqual(await idsOf("checked"), [sandbox.sandboxId]);
assert.deepEqual(await idsOf("another"), []);

await sandbox.files.write("/tmp/file", "put", { user: "root" });
const run = await sandbox.commands.run("cat /tmp/file", { user: "root" });
assert.deepEqual([run.exitCode, run.stdout], [0, "put"]);
const failing = sandbox.commands.run("printf $WORD >&2; exit 3", { envs: { WORD: "said" } });
await assert.rejects(failing, { exitCode: 3, stderr: /said$/ });

assert.equal(await sandbox.kill(), true);
assert.equal(await sandbox.kill(), false);

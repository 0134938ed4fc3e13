// Daytona's SDK makes, of the stand-in, each call that berth makes.
import assert from "node:assert/strict";
import { createRequire } from "node:module";

// As CommonJS, since its ES module cannot upload under Debian 12's Node.
const { Daytona, DaytonaNotFoundError } = createRequire(import.meta.url)("@daytona/sdk");

process.env.DAYTONA_USE_DEPRECATED_POLLING = "true";
const daytona = new Daytona();
const created = await daytona.create({
  name: "checked",
  image: "debian:12",
  resources: { cpu: 1, memory: 1, disk: 3 },
  domainAllowList: "berth.example",
  autoStopInterval: 1440,
  autoDeleteInterval: 0,
});
const sandbox = await daytona.get("checked");
assert.equal(sandbox.id, created.id);

await sandbox.fs.uploadFile(Buffer.from("put "), "/tmp/file");
const script = "cat /tmp/file; printf $WORD >&2; exit 3";
const run = await sandbox.process.executeCommand(script, undefined, { WORD: "said" }, 60);
assert.deepEqual([run.exitCode, run.result], [3, "put said"]);

await sandbox.refreshActivity();
await sandbox.delete();
await assert.rejects(daytona.get("checked"), DaytonaNotFoundError);

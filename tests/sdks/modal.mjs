// Modal's SDK makes, of the stand-in, each call that berth makes.
import assert from "node:assert/strict";
import { ModalClient, NotFoundError } from "modal";

const modal = new ModalClient();
const app = await modal.apps.fromName("checked", { createIfMissing: true });
const image = modal.images.fromRegistry("debian:12");
const created = await modal.sandboxes.create(app, image, {
  name: "one",
  command: ["sleep", "infinity"],
  timeoutMs: 86_400_000,
  cpu: 1.5,
  cpuLimit: 1.5,
  memoryMiB: 256,
  memoryLimitMiB: 256,
  outboundCidrAllowlist: ["192.0.2.1/32"],
  outboundDomainAllowlist: ["berth.example"],
});
const find = () => modal.sandboxes.experimentalFromName("checked", "one");
const sandbox = await find();
assert.equal(sandbox.sandboxId, created.sandboxId);

const upload = await sandbox.exec(["dd", "of=/tmp/file"]);
await upload.stdin.writeText("put ");
await upload.stdin.close();
assert.equal(await upload.wait(), 0);

const script = "cat /tmp/file; printf $WORD >&2; exit 3";
const run = await sandbox.exec(["sh", "-c", script], { env: { WORD: "said" }, timeoutMs: 60_000 });
assert.deepEqual(
  [await run.wait(), await run.stdout.readText(), await run.stderr.readText()],
  [3, "put ", "said"],
);

await sandbox.terminate();
await assert.rejects(find(), NotFoundError);
modal.close();

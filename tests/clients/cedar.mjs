// `berth policy cedar` by Cedar's own implementation. It also says whether a policy was skipped.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const cedar = createRequire(import.meta.url)("@cedar-policy/cedar-wasm/nodejs");

function answer({ policies, ...request }) {
  const result = cedar.isAuthorized({ ...request, policies: { staticPolicies: policies } });
  if (result.type !== "success") return { error: result.errors[0].message };
  const { decision, diagnostics } = result.response;
  return { decision, skipped: diagnostics.errors.length > 0 };
}

for await (const line of createInterface({ input: process.stdin })) {
  try {
    console.log(JSON.stringify(answer(JSON.parse(line))));
  } catch (refusal) {
    if (refusal instanceof WebAssembly.RuntimeError) throw refusal;
    console.log(JSON.stringify({ error: String(refusal) }));
  }
}

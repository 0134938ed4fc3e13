// cedar-wasm's side of berth-bench policy. Prints its rate over COUNT decisions, once it is warm.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const cedar = createRequire(import.meta.url)("@cedar-policy/cedar-wasm/nodejs");
const read = (name) => readFileSync(new URL(name, import.meta.url), "utf8");

const parsed = cedar.preparsePolicySet("bench", { staticPolicies: read("policies.cedar") });
if (parsed.type !== "success") throw new Error(parsed.errors[0].message);

const { common, requests } = JSON.parse(read("policy_requests.json"));
const cases = requests.map(({ allow, ...request }) => ({
  want: allow ? "allow" : "deny",
  call: { ...common, ...request, preparsedPolicySetId: "bench" },
}));

function rate(count) {
  const began = performance.now();
  for (let i = 0; i < count; i++) {
    const { want, call } = cases[i % cases.length];
    const { response } = cedar.statefulIsAuthorized(call);
    if (response?.decision !== want || response.diagnostics.errors.length > 0) {
      throw new Error(`wrong answer to request ${i % cases.length}`);
    }
  }
  return (count * 1000) / (performance.now() - began);
}

const count = Number(process.argv[2]);
rate(count);
console.log(rate(count));

// Answers as `berth policy cel` does, with an independent implementation. Bindings are given as
// expressions, since JSON.parse would lose the difference between an int and a double.
import { readFileSync } from 'node:fs';
import { isCelError, isCelList, isCelMap, isCelUint, celEnv, parse, plan } from '@bufbuild/cel';
import { strings } from '@bufbuild/cel/ext';

const environment = celEnv({ funcs: strings });

/** @param {string} text @param {object} bindings @returns {unknown} */
function evaluate(text, bindings) {
  return plan(environment, parse(text))(bindings);
}

/** @param {any} value @returns {string} */
function toJson(value) {
  if (typeof value === 'bigint') return String(value);
  if (isCelUint(value)) return value.value < 2n ** 63n ? String(value.value) : `"${value.value}"`;
  if (typeof value === 'number') {
    if (!Number.isFinite(value)) return `"${value}"`;
    return Object.is(value, -0) ? '-0.0' : value.toExponential();
  }
  if (value instanceof Uint8Array) return `"${Buffer.from(value).toString('base64')}"`;
  if (isCelList(value)) return `[${[...value].map(toJson)}]`;
  if (isCelMap(value)) return `{${[...value].map(([key, each]) => `${toJson(key)}:${toJson(each)}`)}}`;
  return JSON.stringify(value);
}

const { bindings, expressions } = JSON.parse(readFileSync(0, 'utf8'));
const bound = Object.fromEntries(evaluate(bindings, {}));
for (const text of expressions) {
  const value = evaluate(text, bound);
  console.log(isCelError(value) ? JSON.stringify({ error: value.message }) : `{"value":${toJson(value)}}`);
}

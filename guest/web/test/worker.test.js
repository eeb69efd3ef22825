import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { PACKAGE, startWorker } from "./support.js";

test("the example worker lists, searches and loads its bundled skills", async (t) => {
  execFileSync(process.execPath, ["examples/worker/bundle.js", "../../skills"], { cwd: PACKAGE });
  const url = await startWorker(t, join(PACKAGE, "examples/worker/worker.js"));
  const names = async (path) => (await (await fetch(url + path)).json()).skills.map(({ name }) => name);

  assert.deepEqual(await names("/skills"), ["haiku-poet", "release-notes", "unit-converter"]);
  assert.equal((await names("/skills?q=miles+in+kilometres"))[0], "unit-converter");
  assert.match(await (await fetch(`${url}/skills/haiku-poet`)).text(), /# Haiku poet/);
  assert.match(await (await fetch(`${url}/skills/release-notes/assets/template.md`)).text(), /## Breaking changes/);
  const escape = await fetch(`${url}/skills/release-notes/..%2Fhaiku-poet%2FSKILL.md`);
  assert.equal(escape.status, 404);
  assert.match(await escape.text(), /leaves the skill/);
});

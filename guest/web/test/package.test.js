import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PACKAGE, serveFolder, startBrowser, temporaryFolder, writeFiles } from "./support.js";

/** The code in a package's README, and what its comments say that it prints. */
function readSample(folder) {
  const sample = readFileSync(join(folder, "README.md"), "utf8").match(/```js\n(.*?)```/s)[1];
  return { sample, printed: [...sample.matchAll(/\); \/\/ (.*)/g)].map((match) => match[1]) };
}

test("the packed tarball works in an empty project", async (t) => {
  const project = temporaryFolder(t);
  const run = (program, ...args) => execFileSync(program, args, { cwd: project, encoding: "utf8" });
  const [tarball] = JSON.parse(run("npm", "pack", PACKAGE, "--json", "--ignore-scripts"));
  t.diagnostic(`${tarball.size} bytes gzipped`);
  assert.ok(tarball.size < 200_000);

  const { sample, printed } = readSample(PACKAGE);
  writeFiles(project, {
    "package.json": '{"type": "module"}',
    "sample.js": sample,
    "typed.ts": 'import { parseSkill } from "skillcell";\nexport const line: number | undefined = parseSkill("").diagnostics[0].line;\n',
    "index.html": '<script type="module" src="./sample.js"></script>',
  });
  run("npm", "install", "--offline", "--no-audit", `./${tarball.filename}`);

  await t.test("in Node", () => assert.deepEqual(run(process.execPath, "sample.js").trim().split("\n"), printed));

  await t.test("with the word vectors' tarball", () => {
    const vectors = join(PACKAGE, "../word-vectors");
    run("npm", "install", "--offline", "--no-audit", `./${JSON.parse(run("npm", "pack", vectors, "--json"))[0].filename}`);
    const example = readSample(vectors);
    writeFiles(project, { "meaning.js": example.sample });
    assert.deepEqual(run(process.execPath, "meaning.js").trim().split("\n"), example.printed);
  });

  await t.test("with TypeScript", () => {
    assert.equal(run(join(PACKAGE, "node_modules/.bin/tsc"), "--noEmit", "--strict", "--module", "nodenext", "typed.ts"), "");
  });

  await t.test("in a browser, through Vite", { timeout: 120_000 }, async (inner) => {
    run(join(PACKAGE, "node_modules/.bin/vite"), "build");
    const [page, lines] = [await (await startBrowser(inner, "Chromium")).newPage(), []];
    page.on("console", (message) => message.type() === "log" && lines.push(message.text()));
    const finished = new Promise((resolve) => page.on("console", (message) => message.text() === printed.at(-1) && resolve()));
    await page.goto(await serveFolder(inner, join(project, "dist")));
    await finished;
    assert.deepEqual(lines, printed);
  });
});

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Catalog } from "skillcell";
import { cases, evaluate, rootPath } from "./cases.js";
import { BROWSERS, PACKAGE, serveFolder, skillcell, startBrowser, startWorker, temporaryFolder, WORD_VECTORS, writeFiles } from "./support.js";

function throughRust(folder, item) {
  const roots = item.roots.map((_, index) => rootPath(folder, item, index));
  item.roots.forEach((files, index) => writeFiles(roots[index], files));
  const filters = [...(item.strict ? ["--strict"] : []), ...(item.exclude ?? []).map((name) => `--exclude=${name}`)];
  const named = roots.map((root) => `--skills=${root}`);
  const listing = JSON.parse(skillcell("list", "--json", ...roots, ...filters));
  listing.skills = listing.skills.map(({ allowed_tools, ...rest }) => Object.assign(rest, { allowedTools: allowed_tools }));
  if (item.strict) return listing;
  // The command's budget includes its final line break.
  const budget = item.budget ? [`--budget=${item.budget + 1}`] : [];
  const search = (query) => JSON.parse(skillcell("search", "--json", query, ...named, ...filters)).skills;
  return {
    ...listing,
    prompts: ["xml", "list"].map((format) => skillcell("prompt", `--format=${format}`, ...budget, ...roots, ...filters).trimEnd()),
    searches: (item.queries ?? []).map((query) => search(query).map(({ name, score }) => [name, Math.fround(score)])),
    loaded: listing.skills.map(({ name }) => skillcell("show", name, ...named)),
  };
}

test("every host gives the Rust host's results", async (t) => {
  const folder = temporaryFolder(t);
  const input = { folder, wordVectors: WORD_VECTORS };
  const expected = cases.map((item) => throughRust(folder, item));
  assert.deepEqual(expected.map(({ skills }) => skills.length), [11, 8, 2, 2, 29]);

  await t.test("Node", () => assert.deepEqual(evaluate(Catalog, input), expected));

  const inBrowser = (name) =>
    t.test(`${name}, with no bundler`, async (inner) => {
      const page = await (await startBrowser(inner, name)).newPage();
      await page.goto(`${await serveFolder(inner, PACKAGE)}/test/empty.html`);
      const results = await page.evaluate(async (given) => {
        const [api, shared] = await Promise.all([import(`${location.origin}/dist/browser.js`), import(`${location.origin}/test/cases.js`)]);
        return JSON.stringify(shared.evaluate(api.Catalog, given));
      }, input);
      assert.deepEqual(JSON.parse(results), expected);
    });
  await Promise.all(BROWSERS.map(inBrowser));

  await t.test("workerd", async (inner) => {
    const url = await startWorker(inner, join(PACKAGE, "test/cases-worker.js"));
    assert.deepEqual(await (await fetch(url, { method: "POST", body: JSON.stringify(input) })).json(), expected);
  });
});

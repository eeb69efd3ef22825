import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { strToU8, zipSync } from "fflate";
import { openPage, PACKAGE, serveFolder } from "./support.js";

const MARKUP = `<img src=x onerror="document.title='ran'"><b>bold</b>`;
const skill = (name, description) => `---\nname: ${name}\ndescription: ${description}\n---\n<script>document.title='ran'</script>\n`;

async function drop(page, name, bytes) {
  const dataTransfer = await page.evaluateHandle(([fileName, content]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([new Uint8Array(content)], fileName));
    return transfer;
  }, [name, [...bytes]]);
  await page.dispatchEvent("body", "drop", { dataTransfer });
}

test("the authoring page", async (t) => {
  const [page, origin, failures, requests] = [await openPage(t), await serveFolder(t, join(PACKAGE, "site")), [], []];
  page.on("pageerror", (error) => failures.push(error));
  await page.goto(origin, { waitUntil: "networkidle" });
  await page.locator("#entry", { hasText: "tide-tables" }).waitFor();
  page.on("request", (request) => requests.push(request.url()));

  await t.test("shows a problem at its line while it lasts", async () => {
    await page.fill("#editor", skill("tides", "Use when: sailing"));
    assert.match(await page.textContent("#problems"), /Line 3.*invalid-yaml/);
    assert.equal(await page.textContent("#lines .warning"), "description: Use when: sailing");
    await page.fill("#editor", skill("tides", '"Use when: sailing"'));
    assert.equal(await page.locator("#problems li, #lines .warning").count(), 0);
    assert.match(await page.textContent("#entry"), /<description>Use when: sailing<\/description>/);
    assert.match(await page.textContent("#entry-cost"), /≈ \d+ tokens/);
  });

  await t.test("opens a dropped zip, and keeps its markup as text", async () => {
    const files = { "set/anchors/SKILL.md": skill("anchors", MARKUP), "set/anchors/chain.txt": "", "set/knots/SKILL.md": skill("knots", "Ties a bowline.") };
    await drop(page, "set.zip", zipSync(Object.fromEntries(Object.entries(files).map(([path, text]) => [path, strToU8(text)]))));
    await page.locator("#skills", { hasText: "knots" }).waitFor();
    assert.equal(await page.locator("#skills small").first().textContent(), MARKUP);
    assert.match(await page.textContent("#instructions"), /<script>.*- chain\.txt/s);
    assert.equal(await page.locator("main :is(img, b, script)").count(), 0);
    assert.notEqual(await page.title(), "ran");
  });

  await t.test("searches, and opens a result from the keyboard", async () => {
    for (const query of ["how do I tie a bowline", "fasten a rope"]) {
      await page.fill("#search", query);
      assert.deepEqual(await page.locator("#skills strong").allTextContents(), ["knots"]);
    }
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    assert.equal(await page.textContent("#file-name"), "set/knots/SKILL.md");
  });

  await t.test("explains a broken zip, and keeps what was open", async () => {
    await drop(page, "broken.zip", strToU8("not a zip"));
    await page.locator("#notice", { hasText: "could not be opened" }).waitFor();
    assert.match(await page.inputValue("#editor"), /bowline/);
  });

  await t.test("opens a folder, and fits a phone", async () => {
    await page.setInputFiles("#folder-input", join(PACKAGE, "../../skills"));
    await page.locator("#skills", { hasText: "unit-converter" }).waitFor();
    await page.setViewportSize({ width: 360, height: 740 });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  });

  assert.deepEqual([failures, requests], [[], []]);
});

import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, before, after, test } from "node:test";
import { Uint8ArrayReader, Uint8ArrayWriter, ZipReader, ZipWriter } from "@zip.js/zip.js";
import { unzipSync } from "fflate";
import { Author, serveSite, skill, zipped } from "./author.js";
import { BROWSERS, skillcell, startBrowser, temporaryFolder, writeFiles } from "./support.js";

const MARKUP = `<img src=x onerror="document.title='ran'"><b>bold</b>`;
const SET = { "set/anchors/SKILL.md": skill("anchors"), "set/anchors/chain.txt": "30 m", "set/knots/SKILL.md": skill("knots", "Ties a bowline.") };
const LONG = "A line of the instructions.\n".repeat(300);
const many = (count) => Array.from({ length: count }, (_, n) => [`all/s${n + 1000}/SKILL.md`, skill(`s${n + 1000}`, `Reads report ${n} with care. `.repeat(8), LONG)]);
const unzipped = (bytes) => Object.fromEntries(Object.entries(unzipSync(bytes)).map(([path, content]) => [path, Buffer.from(content).toString()]));
const scrollOf = (author, id) => author.page.$eval(id, (element) => element.scrollTop);
const focused = (author) => author.page.evaluate(() => document.activeElement.id || document.activeElement.value);

/** Each takes a function that opens a tab, and the test's context. */
const CASES = {
  async "shows a problem at its line, and the line to write in its place"(visit) {
    const author = await visit();
    await author.paste("#editor", skill("tides", "Use `x` when: sailing"));
    assert.match(await author.text("#problems"), /Line 3.*invalid-yaml/);
    assert.equal(await author.text("#lines .warning"), "description: Use `x` when: sailing");
    const corrected = await author.text("#problems small code");
    assert.equal(corrected, 'description: "Use `x` when: sailing"');
    await author.paste("#editor", `---\nname:tides\n${corrected}\n---\n`);
    assert.deepEqual(await author.texts("#problems small code, #lines .warning"), ["name:tides", "name: tides"]);
    await author.typeAfter("name:", " ");
    assert.deepEqual(await author.texts("#problems li, #lines .warning"), []);
    assert.match(await author.text("#entry"), /<description>Use `x` when: sailing<\/description>/);
    assert.match(await author.text("#entry-cost"), /≈ \d+ tokens/);
  },

  async "keeps a skill's markup as text, and sends nothing anywhere"(visit) {
    const [author, requests] = [await visit(), []];
    author.page.on("request", (request) => requests.push(request.url()));
    await author.open([["set.zip", zipped({ ...SET, "set/anchors/SKILL.md": skill("anchors", MARKUP, "<script>document.title='ran'</script>\n") })]]);
    await author.sees("#skills small", `${MARKUP},Ties a bowline.`);
    assert.match(await author.text("#instructions"), /<script>.*- chain\.txt/s);
    assert.deepEqual(await author.texts("main :is(img, b, script)"), []);
    assert.notEqual(await author.page.title(), "ran");
    assert.deepEqual(requests.filter((url) => !url.endsWith("/word-vectors.txt")), []);
  },

  async "asks before a draft is replaced"(visit) {
    const author = await visit();
    await author.typeAfter("# Tide tables", " of mine");
    await author.open([["set.zip", zipped(SET)]]);
    assert.match(author.questions.join(), /will be lost:\s+SKILL\.md/);
    assert.match(await author.text("#editor"), /of mine/);
    author.answersYes = true;
    await author.open([["set.zip", zipped(SET)]]);
    await author.sees("#skills strong", "anchors,knots");
  },

  async "keeps each tab's work after it is closed"(visit, t) {
    const origin = await serveSite(t);
    const leave = async (author) => {
      await author.page.waitForFunction(() => dispatchEvent(new Event("beforeunload", { cancelable: true })), { polling: 25 });
      await author.page.close();
    };
    const first = await visit(origin);
    await first.typeAfter("# Tide tables", " of mine");
    const second = await visit(origin);
    assert.doesNotMatch(await second.text("#editor"), /of mine/);
    await second.open([["set.zip", zipped(SET)]]);
    await second.pick("set/knots/SKILL.md");
    await second.typeAfter("Go on", " tying");
    await leave(second);
    await leave(first);

    const third = await visit(origin);
    assert.match(await third.text("#editor"), /Go on tying/);
    assert.match(await third.text("#notice"), /Another closed tab/);
    await third.sees("#skills :is(strong, .edited)", "anchors,knots,edited");
    await third.page.reload();
    await third.sees("#editor", /Go on tying/);
    assert.match(await (await visit(origin)).text("#editor"), /of mine/);
  },

  async "gives a file back as it was saved, but for the edit"(visit) {
    const author = await visit();
    const text = skill("tides", "Marées à Brest");
    const mixed = (source) => source.replace("---\n", "---\r\n").replace("Brest\n", "Brest\r");
    const savings = [
      (source) => Buffer.from(`\uFEFF${source}`, "utf16le"),
      (source) => Buffer.from(`\uFEFF${source.replaceAll("\n", "\r\n")}`, "utf16le").swap16(),
      (source) => Buffer.from(`\uFEFF${source}`),
      (source) => Buffer.from(source.replaceAll("\n", "\r\n")),
      (source) => Buffer.from(mixed(source).replace("Go on.\n", "Go on.\r\n")),
    ];
    for await (const save of savings) {
      const original = text.replace("Go on.\n", "Go on.Stop.\n");
      await author.open([["SKILL.md", save(original)]]);
      assert.deepEqual(await author.texts("#editor, #verdict"), [original, "None"]);
      assert.deepEqual((await author.download()).bytes, save(original));
      await author.typeAfter("Go on.", "\n");
      assert.deepEqual((await author.download()).bytes, save(text.replace("Go on.\n", "Go on.\nStop.\n")));
    }
  },

  async "keeps a Latin-1 file's accents and its error until it is converted"(visit) {
    const author = await visit();
    await author.open([["SKILL.md", Buffer.from(skill("tides", "Marées"), "latin1")]]);
    await author.typeAfter("Marées", " hautes");
    assert.match(await author.text("#problems"), /not valid UTF-8/);
    assert.deepEqual((await author.download()).bytes, Buffer.from(skill("tides", "Marées hautes"), "latin1"));
    await author.page.click("#convert");
    assert.equal(await author.text("#verdict"), "None");
    assert.deepEqual((await author.download()).bytes, Buffer.from(skill("tides", "Marées hautes")));

    await author.open([["SKILL.md", Buffer.from(skill("tides", "Marées"), "latin1")]]);
    await author.paste("#editor", skill("tides", "Marées 潮"));
    assert.match(await author.text("#notice"), /is now UTF-8/);
    assert.deepEqual((await author.download()).bytes, Buffer.from(skill("tides", "Marées 潮")));
  },

  async "finds in a folder the skills that the command finds"(visit, t) {
    const [author, folder] = [await visit(), temporaryFolder(t)];
    const files = {
      "root/knots/SKILL.md": skill("knots", "Unpacked."),
      "root/knots/data.zip": zipped({ "SKILL.md": skill("data") }),
      "root/a-knots.zip": zipped({ "SKILL.md": skill("knots", "Packed.") }),
      "root/deep/tides/SKILL.md": skill("tides", "Deeper."),
      "root/more.skill": zipped({ "x/y/tides/SKILL.md": skill("tides", "Beside."), "x/y/winds/SKILL.md": skill("winds") }),
      "root/bare.zip": zipped({ "SKILL.md": skill("charts") }),
      "root/torn.zip": "PK",
    };
    writeFiles(folder, files);
    const { skills } = JSON.parse(skillcell("list", "--json", join(folder, "root")));
    assert.equal(skills.length, 4);
    await author.open(Object.entries(files), true);
    await author.sees("#skills li:not(:has(.warning)) :is(strong, small)", skills.flatMap(({ name, description }) => [name, description]).join());
    assert.match(await author.text("#notice"), /^root\/torn\.zip could not be opened/);
  },

  async "opens every dropped file, whatever a download named it"(visit) {
    const author = await visit();
    await author.open([["SKILL.md", skill("knots")], ["SKILL.md", skill("tides")], ["SKILL (2).md", skill("tides", "Again.")], ["a.zip", zipped({ "SKILL.md": skill("winds") })]]);
    await author.sees("#skills strong", "knots,tides,tides (2)/tides/SKILL.md,winds");
    await author.open([["SKILL (1).md", skill("charts")]]);
    await author.sees("#skills strong, #file-name, #verdict", "charts,SKILL.md,None");
  },

  async "marks edited skills, and warns only of those not downloaded"(visit) {
    const author = await visit();
    await author.open([["set.zip", zipped(SET)]]);
    await author.typeAfter("Go on", " down");
    await author.pick("set/knots/SKILL.md");
    await author.typeAfter("Go on", " tying");
    await author.download();
    await author.sees("#skills .edited", "edited,edited, downloaded");
    await author.page.click("#new");
    assert.match(author.questions.pop(), /lost:\s+set\/anchors\/SKILL\.md\s+Go on\?/);
    await author.pick("set/anchors/SKILL.md");
    await author.download();
    await author.open([["other.zip", zipped({ "SKILL.md": skill("winds") })]]);
    await author.sees("#skills strong", "winds");
    assert.deepEqual(author.questions, []);
  },

  async "downloads a whole skill or set as a zip"(visit) {
    const author = await visit();
    const program = [Buffer.from("binary"), { os: 3, attrs: 0o100755 * 0x10000 }];
    await author.open([["set.zip", zipped({ ...SET, "set/anchors/drop": program })], ["winds.zip", zipped({ "SKILL.md": skill("winds") })]]);
    await author.typeAfter("Go on", " down");
    const anchors = { "anchors/SKILL.md": skill("anchors", undefined, "Go on down.\n"), "anchors/chain.txt": "30 m", "anchors/drop": "binary" };
    const one = await author.download("#download-skill");
    assert.deepEqual([one.name, unzipped(one.bytes)], ["anchors.zip", anchors]);
    const entries = await new ZipReader(new Uint8ArrayReader(new Uint8Array(one.bytes))).getEntries();
    assert.deepEqual(entries.filter((entry) => entry.executable).map((entry) => entry.filename), ["anchors/drop"]);
    await author.sees("#download-all:not([hidden])", /all/);
    const all = unzipped((await author.download("#download-all")).bytes);
    assert.deepEqual([all["set/set/anchors/SKILL.md"], all["winds/SKILL.md"], Object.keys(all).length], [anchors["anchors/SKILL.md"], skill("winds"), 5]);
  },

  async "names the file and the cause when a zip is bad, and keeps what was open"(visit) {
    const author = await visit();
    const damaged = zipped(SET, { level: 0 });
    damaged[damaged.indexOf("30 m")] ^= 1;
    const locked = async (zipCrypto) => {
      const writer = new ZipWriter(new Uint8ArrayWriter(), { password: "secret", zipCrypto, useWebWorkers: false });
      await writer.add("a/SKILL.md", new Uint8ArrayReader(new TextEncoder().encode(skill("a"))));
      return writer.close();
    };
    for await (const [bytes, cause] of [
      [damaged, /set\/anchors\/chain\.txt is damaged: its checksum is wrong/],
      [await locked(true), /a\/SKILL\.md needs a password/],
      [await locked(false), /a\/SKILL\.md needs a password/],
      [zipped({ "../SKILL.md": skill("a") }), /would leave the archive's folder/],
      [zipped(SET).subarray(0, 200), /cut short/],
      [zipped({ "notes.txt": "" }), /no SKILL\.md/],
    ]) {
      await author.open([["bad.zip", bytes]]);
      assert.match(await author.text("#notice"), /^bad\.zip could not be opened/);
      assert.match(await author.text("#notice"), cause);
      assert.match(await author.text("#editor"), /tide-tables/);
    }
  },

  async "lists every skill of a large set, and says what the catalog leaves out"(visit, t) {
    const [author, folder] = [await visit(), temporaryFolder(t)];
    writeFiles(folder, Object.fromEntries(many(600)));
    const omitted = /left out for lack of room: (\d+)/.exec(skillcell("prompt", "--format=xml", `--budget=${65_536 + 1}`, folder))[1];
    await author.open(many(600), true);
    await author.sees("#catalog-note", new RegExp(`leaves out ${omitted} skills`));
    assert.equal((await author.texts("#skills strong")).length, 600);
    await author.page.focus("#skills button");
    await author.page.keyboard.press("End");
    await author.page.keyboard.press("Enter");
    assert.equal(await author.text("#file-name"), "all/s1599/SKILL.md");
  },

  async "shows the best result, and a picked skill, from the top"(visit) {
    const author = await visit();
    await author.open(many(60), true);
    await author.sees("#skills-title", "Skills (60)");
    await author.page.$$eval("#skills, #source, #instructions", (all) => all.forEach((element) => element.scrollTo(0, 2000)));
    assert.ok((await scrollOf(author, "#skills")) > 0 && (await scrollOf(author, "#source")) > 0 && (await scrollOf(author, "#instructions")) > 0);
    await author.paste("#search", "read report 42");
    await author.sees("#skills li:first-child strong", "s1042");
    assert.equal(await scrollOf(author, "#skills"), 0);
    await author.pick("all/s1042/SKILL.md");
    assert.deepEqual([await scrollOf(author, "#source"), await scrollOf(author, "#instructions")], [0, 0]);
  },

  async "says so when its files are missing"(visit, t) {
    await (await visit(await serveSite(t, /\.wasm$/), { starts: false })).sees("#notice", /could not start.*catalog\.core.*404/);
    await (await visit(await serveSite(t, /main\.js$/), { starts: false })).sees("#notice", /serve the whole of this folder/);
    await (await visit(await serveSite(t, /worker\.js$/), { starts: false })).sees("#notice", /overview-worker\.js did not load/);
    const author = await visit(await serveSite(t, /vectors/));
    await author.paste("#search", "tide");
    await author.sees("#notice, #skills strong", /matches only the same words\.,tide-tables/);
  },

  async "works when storage is refused or full, and then asks before closing"(visit) {
    const refuse = () => Object.defineProperty(window, "indexedDB", { get: () => { throw new DOMException("Access is denied", "SecurityError"); } });
    const fill = () => (IDBObjectStore.prototype.put = () => { throw new DOMException("The quota is used up", "QuotaExceededError"); });
    for await (const prepare of [refuse, fill]) {
      const author = await visit(undefined, { prepare });
      assert.equal(await author.objectsToLeaving(), false);
      await author.typeAfter("name: tide-tables", "-two");
      await author.sees("#notice, #skills strong", /cannot keep your work.*tide-tables-two/);
      assert.equal(await author.objectsToLeaving(), true);
      await author.download();
      assert.equal(await author.objectsToLeaving(), false);
    }
  },

  async "redraws only the line that a key changes"(visit) {
    const author = await visit();
    await author.open(many(3), true);
    await author.sees("#skills-title", "Skills (3)");
    const drawn = "#lines > div, #instructions > div, #skills li";
    await author.page.$$eval(drawn, (all) => all.forEach((element) => (element.wasThere = true)));
    await author.typeAfter("A line", "x\n");
    await author.sees("#skills .edited", "edited");
    assert.equal((await author.texts("#lines > div")).join("\n"), await author.text("#editor"));
    assert.match(await author.text("#instructions"), /^A linex\n of the instructions\.\nA line of/);
    assert.equal(await author.page.$$eval(drawn, (all) => all.filter((element) => !element.wasThere).length), 5);
  },

  async "can be used from the keyboard"(visit) {
    const author = await visit();
    const { keyboard } = author.page;
    await author.open([["set.zip", zipped(SET)]]);
    await author.sees("#skills strong", "anchors,knots");
    await author.page.focus("#search");
    await keyboard.press("Tab");
    assert.equal(await focused(author), "set/anchors/SKILL.md");
    await keyboard.press("Tab");
    assert.equal(await focused(author), "strict");
    await author.page.focus("#search");
    await keyboard.type("fasten a rope\n");
    await author.sees("#skills strong, #file-name", "knots,set/knots/SKILL.md");
  },

  async "fits its headings at every width"(visit) {
    const author = await visit();
    await author.open(many(600), true);
    await author.sees("#catalog-note", /leaves out/);
    for await (const width of [1280, 1024, 800, 360]) {
      await author.page.setViewport({ width, height: 740 });
      const isCut = (element) => element.scrollWidth > element.clientWidth + 1;
      const cut = await author.page.evaluate(`[...document.querySelectorAll("html, .bar, h2:not(#file-name)")].filter(${isCut}).length`);
      assert.equal(cut, 0, `at ${width}`);
    }
  },
};

for (const name of BROWSERS) {
  describe(`the workbench in ${name}`, () => {
    let browser, close;
    before(async () => (browser = await startBrowser({ after: (action) => (close = action) }, name)));
    after(() => close());
    const check = (run) => async (t) => {
      const authors = [];
      await run(async (origin, options) => authors[authors.push(await Author.visit(t, browser, origin, options)) - 1], t);
      assert.deepEqual(authors.flatMap(({ failures }) => failures), []);
    };
    for (const [title, run] of Object.entries(CASES)) test(title, check(run));
  });
}

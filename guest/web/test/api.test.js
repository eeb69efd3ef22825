import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { Catalog, decodeSkill, parseSkill, validateSkill } from "skillcell";
import { PACKAGE, WORD_VECTORS } from "./support.js";

const TIDES = "---\nname: tides\ndescription: Use when: sailing\n---\nBody\n";

test("text and bytes parse alike, and strictness turns a repair into an error", () => {
  const parsed = parseSkill(TIDES, "tides");
  assert.equal(parsed.skill.description, "Use when: sailing");
  assert.deepEqual(parsed.diagnostics.map(({ severity, rule, line }) => [severity, rule, line]), [["warning", "invalid-yaml", 3]]);
  assert.deepEqual(parseSkill(Buffer.from(TIDES), "tides"), parsed);
  assert.deepEqual(parseSkill(new TextEncoder().encode(TIDES).buffer, "tides"), parsed);
  assert.equal(validateSkill(TIDES, "tides").valid, false);
  assert.throws(() => parseSkill(undefined), TypeError);
});

test("a file is decoded as it was saved, or not at all", () => {
  assert.deepEqual(decodeSkill(Buffer.from("\uFEFFé\r\n", "utf16le")), { text: "é\r\n", encoding: "utf16le", byteOrderMark: true });
  assert.deepEqual(decodeSkill("é"), { text: "é", encoding: "utf8", byteOrderMark: false });
  assert.equal(decodeSkill(Buffer.from("é", "latin1")), null);
});

test("a refusal names its cause, and the catalog goes on working", () => {
  const catalog = new Catalog({ "tides/SKILL.md": TIDES, "tides/ports.csv": "Dover", "other/key": "private" });
  assert.throws(() => catalog.load("tide"), /did you mean `tides`/);
  assert.throws(() => catalog.read("tides", "../other/key"), /leaves the skill/);
  assert.throws(() => catalog.read("tides", "port.csv"), /did you mean `ports.csv`/);
  assert.equal(new TextDecoder().decode(catalog.read("tides", "ports.csv")), "Dover");
  assert.equal(catalog.search("sailing", Infinity).length, 1);
});

test("search matches by meaning when it is given the word vectors", () => {
  const found = (wordVectors) => new Catalog({ "tides/SKILL.md": TIDES }, { wordVectors }).search("yacht");
  assert.deepEqual(found(undefined), []);
  assert.equal(found(WORD_VECTORS)[0].name, "tides");
  assert.deepEqual(found(`\uFEFF${WORD_VECTORS.replaceAll("\n", "\r\n")}`), found(WORD_VECTORS));
  for (const wrong of ["./word-vectors.txt", "<!doctype html>", Buffer.from(WORD_VECTORS)]) {
    assert.throws(() => found(wrong), /must be the text of word-vectors.txt/);
  }
});

test("a trap does not poison later calls", () => {
  // With 6 MiB of WebAssembly memory, a larger argument traps.
  const script = `
    import assert from "node:assert/strict";
    import { Catalog, parseSkill } from "skillcell";
    const [good, huge] = [${JSON.stringify(TIDES)}, "x".repeat(10_000_000)];
    assert.throws(() => parseSkill(huge, "tides"), WebAssembly.RuntimeError);
    assert.equal(parseSkill(good, "tides").skill.name, "tides");
    const catalog = new Catalog({ "tides/SKILL.md": good });
    assert.throws(() => catalog.search(huge), WebAssembly.RuntimeError);
    console.log(catalog.search("sailing")[0].name);`;
  const flags = ["--wasm-max-mem-pages=96", "--input-type=module", "--eval", script];
  assert.equal(execFileSync(process.execPath, flags, { cwd: PACKAGE, encoding: "utf8" }), "tides\n");
});

// The page's state, and what changes it.

import { Catalog, type Diagnostic } from "skillcell";
import { droppedFiles, readFiles, type Files } from "./files.js";
import { byId, drawNotice, drawPreview, drawSkills, drawSource, tokens, type Row } from "./view.js";

const SAMPLE = `---
name: tide-tables
description: Reads tide tables and finds safe times to sail. Use when the user asks about high or low water at a harbour.
---

# Tide tables

1. Ask which harbour and which day, if the user has not said.
2. Give the times in the harbour's own time zone.
3. Leave one metre under the keel.
`;
/** Rebuilding a large catalog waits for a pause in typing. The open skill is checked at every key. */
const PAUSE_MS = 200;
const MAX_ROWS = 300;
const DRAFT_KEY = "skillcell-draft";

const editor = byId<HTMLTextAreaElement>("editor");
const search = byId<HTMLInputElement>("search");
const strict = byId<HTMLInputElement>("strict");
const format = byId<HTMLSelectElement>("format");

const encode = (text: string): Uint8Array => new TextEncoder().encode(text);
const folderOf = (path: string): string => path.slice(0, path.lastIndexOf("/") + 1);

let selected = "SKILL.md";
let files: Files = new Map([[selected, encode(sessionStorage.getItem(DRAFT_KEY) ?? SAMPLE)]]);
let isDraft = true;
let hasUnsavedEdits = false;
let catalog: Catalog;
let wordVectors: string | undefined;
let pause: number | undefined;

/** Every SKILL.md that the catalog loaded or had something to say about. */
function rows(): Row[] {
  const problems = new Map<string, Diagnostic[]>();
  for (const diagnostic of catalog.diagnostics) problems.set(diagnostic.path, [...(problems.get(diagnostic.path) ?? []), diagnostic]);
  const loaded = new Map(catalog.skills.map((skill) => [skill.path === "." ? "" : `${skill.path}/`, skill]));
  const paths = [...files.keys()].filter((path) => /(^|\/)skill\.md$/i.test(path) && (loaded.has(folderOf(path)) || problems.has(path)));
  const all = paths.map((path) => {
    const [skill, diagnostics] = [loaded.get(folderOf(path)), problems.get(path) ?? []];
    return { path, title: skill?.name ?? path, detail: skill?.description ?? diagnostics[0].message, diagnostics };
  });
  return all.toSorted((a, b) => a.title.localeCompare(b.title));
}

function showList(): void {
  const all = rows();
  const shown = search.value.trim() ? catalog.search(search.value, 20).flatMap(({ name }) => all.filter(({ title }) => title === name)) : all;
  drawSkills(shown.slice(0, MAX_ROWS), selected, select);
  byId("skills-title").textContent = shown.length > MAX_ROWS ? `${MAX_ROWS} of ${all.length} skills` : `Skills (${all.length})`;
}

function rebuild(): void {
  catalog = new Catalog(files, { strict: strict.checked, wordVectors });
  byId("catalog-cost").textContent = tokens(catalog.prompt({ format: format.value as "xml" | "list" }).text);
}

function showSelected(): void {
  // Without the other skills, so that one which is shadowed can be previewed too.
  const isOwn = (path: string): boolean => path.startsWith(folderOf(selected));
  const own = new Catalog(new Map([...files].filter(([path]) => isOwn(path))), { strict: strict.checked });
  const skill = own.skills.find(({ path }) => (path === "." ? "" : `${path}/`) === folderOf(selected));
  const alone = new Catalog({ [selected]: files.get(selected) ?? "" }, { strict: strict.checked });
  const clashes = catalog.diagnostics.filter(({ path, rule }) => path === selected && rule === "duplicate-name");
  drawSource(editor.value, [...alone.diagnostics, ...clashes], goTo);
  const whyEmpty = skill ? "This skill is hidden from the model." : "A model gets nothing until the errors are fixed.";
  drawPreview("entry", alone.prompt({ format: format.value as "xml" | "list" }).text.trim(), "in every prompt", whyEmpty);
  drawPreview("instructions", skill ? own.load(skill.name).text : "", "when loaded", whyEmpty);
}

function refresh(): void {
  rebuild();
  showList();
  showSelected();
}

function select(path: string): void {
  selected = path;
  editor.value = new TextDecoder().decode(files.get(path));
  byId("file-name").textContent = path;
  showList();
  showSelected();
}

function goTo(line: number): void {
  const lines = editor.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  editor.focus({ preventScroll: true });
  editor.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  byId("lines").children[line - 1]?.scrollIntoView({ block: "center" });
}

async function open(picked: Promise<[string, File][]> | [string, File][]): Promise<void> {
  try {
    const opened = await readFiles(await picked);
    const found = new Catalog(opened);
    if (found.skills.length + found.diagnostics.length === 0) throw new Error("there is no SKILL.md in it");
    if (hasUnsavedEdits && !confirm("Replace the open skills? Edits that you have not downloaded will be lost.")) return;
    [files, isDraft, hasUnsavedEdits, search.value] = [opened, false, false, ""];
    drawNotice("");
    rebuild();
    select(rows()[0].path);
  } catch (error) {
    drawNotice(`That could not be opened: ${error instanceof Error ? error.message : error}.`);
  }
}

/** The page is usable before they arrive. */
async function fetchWordVectors(): Promise<void> {
  const response = await fetch("word-vectors.txt");
  if (!response.ok) throw new Error(`status ${response.status}`);
  wordVectors = await response.text();
  rebuild();
  if (search.value) showList();
}

editor.addEventListener("input", () => {
  files.set(selected, encode(editor.value));
  if (isDraft) sessionStorage.setItem(DRAFT_KEY, editor.value);
  else hasUnsavedEdits = true;
  showSelected();
  clearTimeout(pause);
  pause = setTimeout(refresh, PAUSE_MS);
});
search.addEventListener("input", showList);
strict.addEventListener("change", refresh);
format.addEventListener("change", refresh);

byId("download").addEventListener("click", () => {
  const href = URL.createObjectURL(new Blob([editor.value], { type: "text/markdown" }));
  Object.assign(document.createElement("a"), { href, download: "SKILL.md" }).click();
  URL.revokeObjectURL(href);
});
for (const kind of ["folder", "files"]) {
  const input = byId<HTMLInputElement>(`${kind}-input`);
  byId(`open-${kind}`).addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    void open([...(input.files ?? [])].map((file) => [file.webkitRelativePath || file.name, file]));
    input.value = "";
  });
}
for (const type of ["dragover", "dragleave", "drop"] as const) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") void open(droppedFiles(event.dataTransfer));
  });
}
addEventListener("beforeunload", (event) => {
  if (hasUnsavedEdits) event.preventDefault();
});

rebuild();
select(selected);
fetchWordVectors().catch(() => drawNotice("word-vectors.txt did not load, so search here matches only the same words."));

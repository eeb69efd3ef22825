// The page's state, and what changes it.

import { Catalog, type Prompt } from "skillcell";
import { pack } from "./archives.js";
import { byId, drawNotice, plural, reason, setText } from "./dom.js";
import { droppedFiles, readFiles, type Picked } from "./files.js";
import { drawSelection, drawSkills, focusFirstSkill } from "./list.js";
import { ask, type Overview, type Question } from "./overview.js";
import { asFolder, folderOf, isSkillFile, type Files } from "./paths.js";
import { isKept, keep, restore } from "./storage.js";
import { EditedText } from "./text.js";
import { drawPreview, drawSource, tokens } from "./view.js";
import { Work } from "./work.js";

const SAMPLE = `---
name: tide-tables
description: Reads tide tables and finds safe times to sail. Use when the user asks about high or low water at a harbour.
---

# Tide tables

1. Ask which harbour and which day, if the user has not said.
2. Give the times in the harbour's own time zone.
3. Leave one metre under the keel.
`;
/** The list waits for a pause in typing. The open skill is checked at every key. */
const PAUSE_MS = 200;

const editor = byId<HTMLTextAreaElement>("editor");
const search = byId<HTMLInputElement>("search");
const strict = byId<HTMLInputElement>("strict");
const format = byId<HTMLSelectElement>("format");

let work: Work;
let text: EditedText;
/** The open skill's other files, each by its first bytes, which are all that a preview needs. */
let bundled: [string, Uint8Array][];
let skillName: string | undefined;
let overview: Overview | undefined;
/** What the worker has yet to be told. */
let changes: Pick<Question, "files" | "edited"> = { edited: new Map() };
let refreshed = Promise.resolve();
let isRefreshWaiting = false;
let pause: number | undefined;

const settings = () => ({ strict: strict.checked, format: format.value as Question["format"] });
const sample = (): Work => new Work(new Map([["SKILL.md", { bytes: new TextEncoder().encode(SAMPLE) }]]), "SKILL.md");
const skillFiles = (from: Work) => new Map([...from.files.keys()].map((path) => [path, isSkillFile(path) ? from.bytes(path) : new Uint8Array()]));

function describeCuts({ omitted, shortened }: Prompt): string {
  const cuts = [omitted && `leaves out ${plural(omitted, "skill")}`, shortened && `shortens ${plural(shortened, "description")}`].filter(Boolean);
  return cuts.length ? `To fit its limit, the catalog ${cuts.join(" and ")}.${omitted ? " A model has to search for the rest." : ""}` : "";
}

function showList(): void {
  if (!overview) return;
  const { rows, found, prompt } = overview;
  drawSkills(found?.flatMap((path) => rows.filter((row) => row.path === path)) ?? rows, (path) => work.mark(path), select);
  drawSelection(work.selected);
  setText("skills-title", `Skills (${rows.length})`);
  setText("catalog-cost", tokens(prompt.text));
  setText("catalog-note", describeCuts(prompt));
  byId("catalog-note").hidden = !describeCuts(prompt);
  byId("download-all").hidden = rows.length < 2;
}

function showSelected(): void {
  const { selected } = work;
  // Without the other skills, so that one which is shadowed can be previewed too.
  const own = new Catalog(new Map([...bundled, [selected, work.bytes(selected)]]), settings());
  const skill = own.skills.find(({ path }) => asFolder(path) === folderOf(selected));
  const clashes = overview?.rows.find(({ path }) => path === selected)?.diagnostics.filter(({ rule }) => rule === "duplicate-name") ?? [];
  skillName = skill?.name;
  drawSource(text.shown, [...own.diagnostics.filter(({ path }) => path === selected), ...clashes], goTo);
  const whyEmpty = skill ? "This skill is hidden from the model." : "A model gets nothing until the errors are fixed.";
  drawPreview("entry", own.prompt(settings()).text.trim(), "in every prompt", whyEmpty);
  drawPreview("instructions", skill ? own.load(skill.name).text : "", "when loaded", whyEmpty);
  setText("file-format", text.label);
  byId("convert").hidden = !text.isLegacy;
}

/** Brings the list up to date. Calls that come while the worker is busy share one question. */
function refresh(): Promise<void> {
  if (isRefreshWaiting) return refreshed;
  isRefreshWaiting = true;
  refreshed = refreshed
    .then(async () => {
      const [question, asked] = [{ ...changes, ...settings(), query: search.value }, work];
      [changes, isRefreshWaiting] = [{ edited: new Map() }, false];
      const answer = await ask(question);
      if (asked !== work) return;
      overview = answer;
      if (answer.lacksWordVectors) drawNotice("search", "word-vectors.txt did not load, so search here matches only the same words.");
      showList();
      showSelected();
    })
    .catch((error) => drawNotice("search", `The list of skills could not be made: ${reason(error)}.`));
  return refreshed;
}

function select(path: string): void {
  work.selected = path;
  text = new EditedText(work.bytes(path));
  const isOwn = (other: string): boolean => other.startsWith(folderOf(path));
  bundled = [...work.files].filter(([other]) => isOwn(other)).map(([other, { bytes }]) => [other, bytes.subarray(0, 2)]);
  editor.value = text.shown;
  editor.setSelectionRange(0, 0);
  byId("file-name").textContent = byId("file-name").title = path;
  drawSelection(path);
  showSelected();
  for (const id of ["source", "problems", "entry", "instructions"]) byId(id).scrollTo(0, 0);
}

function goTo(line: number): void {
  const lines = editor.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, { length }) => sum + length + 1, 0);
  editor.focus({ preventScroll: true });
  editor.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  byId("lines").children[line - 1]?.scrollIntoView({ block: "center" });
}

function noteEdit(): void {
  const bytes = text.toBytes();
  work.edit(work.selected, bytes);
  changes.edited.set(work.selected, bytes);
  void keep(work);
  showSelected();
  clearTimeout(pause);
  pause = setTimeout(refresh, PAUSE_MS);
}

function show(next: Work): Promise<void> {
  [work, overview, search.value] = [next, undefined, ""];
  changes = { files: skillFiles(work), edited: new Map() };
  select(work.selected);
  byId("skills").replaceChildren();
  return refresh();
}

function replaceWork(next: Work, notice: string): void {
  const atRisk = work.undownloaded();
  const named = atRisk.slice(0, 5).join("\n") + (atRisk.length > 5 ? `\nand ${atRisk.length - 5} more` : "");
  if (atRisk.length && !confirm(`Your edits to these have not been downloaded, and will be lost:\n\n${named}\n\nGo on?`)) return;
  drawNotice("status", notice);
  void show(next);
  void keep(next);
}

/** The SKILL.md to start with: that of the first skill, or else the first that has a problem. */
function firstSkill(files: Files): string | undefined {
  const { skills, diagnostics } = new Catalog(skillFiles(new Work(files, "")));
  return skills.length ? [...files.keys()].find((path) => isSkillFile(path) && folderOf(path) === asFolder(skills[0].path)) : diagnostics[0]?.path;
}

async function open(picked: Promise<Picked[]> | Picked[]): Promise<void> {
  try {
    drawNotice("status", "Opening…");
    const { files, problems } = await readFiles(await picked);
    const first = firstSkill(files);
    drawNotice("status", first ? "" : problems.join("\n") || "That could not be opened: there is no SKILL.md in it.");
    if (first) replaceWork(new Work(files, first), problems.join("\n"));
  } catch (error) {
    drawNotice("status", `That could not be opened: ${reason(error)}.`);
  }
}

/** `holds` tells which files are in `content`, which has them as they are now. */
async function download(name: string, content: Blob | Promise<Blob>, holds: (path: string) => boolean): Promise<void> {
  const edits = [...work.edits].filter(([path]) => holds(path));
  try {
    const href = URL.createObjectURL(await content);
    Object.assign(document.createElement("a"), { href, download: name }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    return drawNotice("status", `${name} could not be made: ${reason(error)}.`);
  }
  for (const [, edit] of edits) edit.isDownloaded = true;
  showList();
  await keep(work);
}

editor.addEventListener("input", () => {
  const wasLegacy = text.isLegacy;
  text.edit(editor.value);
  if (wasLegacy && !text.isLegacy) drawNotice("status", `${work.selected} is now UTF-8, since its old encoding lacks a character that you typed.`);
  noteEdit();
});
byId("convert").addEventListener("click", () => {
  text.convertToUtf8();
  noteEdit();
});
search.addEventListener("input", async () => {
  await refresh();
  byId("skills").scrollTo(0, 0);
});
search.addEventListener("keydown", async ({ key, isComposing }) => {
  if (isComposing || (key !== "Enter" && key !== "ArrowDown")) return;
  await refreshed;
  if (key === "ArrowDown") focusFirstSkill();
  else if (overview?.found?.length) select(overview.found[0]);
});
for (const setting of [strict, format]) {
  setting.addEventListener("change", () => {
    showSelected();
    void refresh();
  });
}

byId("new").addEventListener("click", () => replaceWork(sample(), ""));
byId("download").addEventListener("click", () => {
  const file = new Blob([work.bytes(work.selected) as BlobPart], { type: "text/markdown" });
  void download("SKILL.md", file, (path) => path === work.selected);
});
byId("download-skill").addEventListener("click", () => {
  const [folder, name] = [folderOf(work.selected), skillName ?? "skill"];
  const files = new Map([...work.below(folder)].map(([path, entry]) => [`${name}/${path}`, entry]));
  void download(`${name}.zip`, pack(files), (path) => path.startsWith(folder));
});
byId("download-all").addEventListener("click", () => void download("skills.zip", pack(work.below("")), () => true));

for (const kind of ["folder", "files"]) {
  const input = byId<HTMLInputElement>(`${kind}-input`);
  byId(`open-${kind}`).addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const picked: Picked = [...(input.files ?? [])].map((file) => [file.webkitRelativePath || file.name, file]);
    void open(kind === "folder" ? [picked] : picked.map((file) => [file]));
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
  if (!isKept() && work.undownloaded().length) event.preventDefault();
});

const restored = await restore();
void show(restored ?? sample());
drawNotice("status", restored ? "This is where you left off. Your edits are kept in this browser until you open something else." : "");
for (const part of document.querySelectorAll("[inert]")) part.removeAttribute("inert");

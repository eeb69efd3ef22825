// Answers the questions of overview.ts, in order.

import type { Catalog, Diagnostic } from "skillcell";
import type { Overview, Question, Row } from "./overview.js";
import { asFolder, folderOf, isSkillFile } from "./paths.js";

const MAX_FOUND = 20;

// Not awaited here, since a message that came meanwhile would find no listener.
const api = import("skillcell");
const wordVectors = fetch("word-vectors.txt")
  // Some servers answer a missing file with a page.
  .then((response) => (response.ok && !response.headers.get("content-type")?.includes("html") ? response.text() : undefined))
  .catch(() => undefined);

let files = new Map<string, Uint8Array>();
let built: { catalog: Catalog; strict: boolean; isSearchable: boolean } | undefined;
let queue = Promise.resolve();

function rows(catalog: Catalog): Row[] {
  const problems = new Map<string, Diagnostic[]>();
  for (const diagnostic of catalog.diagnostics) problems.set(diagnostic.path, [...(problems.get(diagnostic.path) ?? []), diagnostic]);
  const loaded = new Map(catalog.skills.map((skill) => [asFolder(skill.path), skill]));
  const paths = [...files.keys()].filter((path) => isSkillFile(path) && (loaded.has(folderOf(path)) || problems.has(path)));
  const all = paths.map((path) => {
    const [skill, diagnostics] = [loaded.get(folderOf(path)), problems.get(path) ?? []];
    return { path, title: skill?.name ?? path, detail: skill?.description ?? diagnostics[0].message, diagnostics };
  });
  return all.toSorted((a, b) => a.title.localeCompare(b.title));
}

async function answer({ strict, format, query, ...changes }: Question): Promise<Overview> {
  files = changes.files ?? files;
  for (const [path, bytes] of changes.edited) files.set(path, bytes);
  const isSearch = query.trim() !== "";
  // Only a search waits for the word vectors.
  const vectors = isSearch ? await wordVectors : undefined;
  if (!built || changes.files || changes.edited.size || built.strict !== strict || (isSearch && !built.isSearchable)) {
    built = { catalog: new (await api).Catalog(files, { strict, wordVectors: vectors }), strict, isSearchable: isSearch };
  }
  const all = rows(built.catalog);
  const found = isSearch ? built.catalog.search(query, MAX_FOUND).flatMap(({ name }) => all.filter(({ title }) => title === name)) : undefined;
  return { rows: all, found: found?.map(({ path }) => path), prompt: built.catalog.prompt({ format }), lacksWordVectors: isSearch && !vectors };
}

addEventListener("message", ({ data, ports: [port] }) => {
  queue = queue.then(async () => port.postMessage(await answer(data).catch((error) => new Error(error.message))));
});

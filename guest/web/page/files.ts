// Reading what the user drops or picks, into files by path.

import { parseSkill } from "skillcell";
import { unpack } from "./archives.js";
import { reason } from "./dom.js";
import { ARCHIVE, folderOf, IN_ARCHIVE, isSkillFile, type Files } from "./paths.js";

/** One thing that the user chose: a file by its name, or a folder's files by their paths. */
export type Picked = [path: string, file: File][];

const MAX_FILES = 50_000;
const MAX_BYTES = 256 * 2 ** 20;
/** The catalog ignores these anyway, and reading them is slow. */
const UNREAD = /(^|\/)(\.git|node_modules)(\/|$)/;
/** SKILL.md, also as browsers and file managers name a second one. */
const LOOSE_SKILL = /^skill([-_ ]?(\(\d+\)|\d+|copy)| - copy)*\.md$/i;

class OverLimit extends Error {}

/** Throws past the limits. An archive that cannot be read is a problem, and does not stop the rest. */
export async function readFiles(picked: Picked[]): Promise<{ files: Files; problems: string[] }> {
  let [count, size] = [0, 0];
  const admit = (path: string, bytes: number): boolean => {
    if (UNREAD.test(path)) return false;
    if (++count > MAX_FILES || (size += bytes) > MAX_BYTES) {
      throw new OverLimit(`the limit is ${MAX_FILES.toLocaleString("en")} files and ${MAX_BYTES / 2 ** 20} MiB`);
    }
    return true;
  };
  const wanted = picked.map((item) => item.filter(([path, file]) => admit(path, file.size)));
  const files = arrange(await Promise.all(wanted.filter((item) => item.length).map(read)));
  const [problems, isAlone] = [[] as string[], files.size === 1];
  for (const path of archivesOutsideSkills(files)) {
    try {
      // oxlint-disable-next-line no-await-in-loop -- one at a time, so that the limit bounds memory
      const content = await unpack((files.get(path) as { bytes: Uint8Array }).bytes, admit);
      if (![...content.keys()].some(isSkillFile)) throw new Error("there is no SKILL.md in it");
      files.delete(path);
      for (const [name, entry] of content) files.set(isAlone ? name : path + IN_ARCHIVE + name, entry);
    } catch (error) {
      if (error instanceof OverLimit) throw error;
      problems.push(`${path} could not be opened: ${reason(error)}.`);
    }
  }
  return { files, problems };
}

async function read(item: Picked): Promise<Files> {
  return new Map(await Promise.all(item.map(async ([path, file]) => [path, { bytes: new Uint8Array(await file.arrayBuffer()) }] as const)));
}

/** Puts the chosen things side by side, so that none replaces another or lands inside it. */
function arrange(items: Files[]): Files {
  const nameOf = (item: Files): string => [...item.keys()][0];
  const isLooseSkill = (item: Files): boolean => LOOSE_SKILL.test(nameOf(item)) || (items.length === 1 && /^[^/]*\.md$/i.test(nameOf(item)));
  const holdsSkills = (item: Files): boolean => isLooseSkill(item) || ARCHIVE.test(nameOf(item)) || [...item.keys()].some(isSkillFile);
  const hasSeveral = items.filter(holdsSkills).length > 1;
  const [files, copies] = [new Map() as Files, new Map<string, number>()];
  for (let item of items) {
    if (isLooseSkill(item)) {
      const [[name, entry]] = item;
      const folder = hasSeveral ? `${parseSkill(entry.bytes).skill?.name ?? "skill"}/` : "";
      item = new Map([[folder + (isSkillFile(name) ? name : "SKILL.md"), entry]]);
    }
    const top = nameOf(item).split("/")[0];
    const copy = (copies.get(top) ?? 0) + 1;
    copies.set(top, copy);
    for (const [path, entry] of item) files.set(copy > 1 ? `${top} (${copy})/${path}` : path, entry);
  }
  return files;
}

/** An archive inside a skill is that skill's data. */
function archivesOutsideSkills(files: Files): string[] {
  const skills = [...files.keys()].filter(isSkillFile).map(folderOf);
  return [...files.keys()].filter((path) => ARCHIVE.test(path) && !skills.some((folder) => path.startsWith(folder)));
}

/** Must be called during the drop event, after which the browser empties `transfer`. */
export async function droppedFiles(transfer: DataTransfer): Promise<Picked[]> {
  const items = [...transfer.items].map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  return Promise.all(items.map(({ entry, file }): Promise<Picked> | Picked => (entry?.isDirectory ? walk(entry) : file ? [[file.name, file]] : [])));
}

async function walk(entry: FileSystemEntry): Promise<Picked> {
  if (UNREAD.test(entry.fullPath)) return [];
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    return [[entry.fullPath.slice(1), file]];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const children: FileSystemEntry[] = [];
  // A reader gives a folder's entries in batches.
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return (await Promise.all(children.map(walk))).flat();
    children.push(...batch);
  }
}

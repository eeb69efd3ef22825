// Reading what the user drops or picks, into files by path.

import { unzipSync } from "fflate";

export type Files = Map<string, Uint8Array>;

const MAX_FILES = 50_000;
const MAX_BYTES = 256 * 2 ** 20;
/** The catalog ignores these anyway, and reading them is slow. */
const UNREAD = /(^|\/)(\.git|node_modules)(\/|$)/;
const ARCHIVE = /\.(zip|skill)$/i;

/** Throws, with a message for the user, past the limits or on a corrupt archive. */
export async function readFiles(picked: [path: string, file: File][]): Promise<Files> {
  const files: Files = new Map();
  let [count, bytes] = [0, 0];
  const admit = (path: string, size: number): boolean => {
    if (UNREAD.test(path) || path.endsWith("/")) return false;
    if (++count > MAX_FILES || (bytes += size) > MAX_BYTES) {
      throw new Error(`the limit is ${MAX_FILES.toLocaleString("en")} files and ${MAX_BYTES / 2 ** 20} MiB`);
    }
    return true;
  };
  const wanted = picked.filter(([path, file]) => admit(path, file.size));
  const contents = await Promise.all(wanted.map(([, file]) => file.arrayBuffer()));
  wanted.forEach(([path], index) => {
    const content = new Uint8Array(contents[index]);
    if (path.includes("/") || !ARCHIVE.test(path)) {
      files.set(path, content);
      return;
    }
    const entries = unzipSync(content, { filter: ({ name, originalSize }) => admit(name, originalSize) });
    for (const [name, entry] of Object.entries(entries)) {
      const parts = name.split(/[/\\]/).filter((part) => part !== "" && part !== ".");
      // Several archives may each have a SKILL.md at the top.
      files.set([...(wanted.length > 1 ? [path.replace(ARCHIVE, "")] : []), ...parts].join("/"), entry);
    }
  });
  return files;
}

/** Must be called during the drop event, after which the browser empties `transfer`. */
export async function droppedFiles(transfer: DataTransfer): Promise<[string, File][]> {
  const items = [...transfer.items].map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  const found = items.map(({ entry, file }): Promise<[string, File][]> | [string, File][] => {
    if (entry?.isDirectory) return walk(entry);
    return file ? [[file.name, file]] : [];
  });
  return (await Promise.all(found)).flat();
}

async function walk(entry: FileSystemEntry): Promise<[string, File][]> {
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

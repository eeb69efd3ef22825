// Keeps edited work in the browser, so that it outlasts the tab. Each tab has a record of its own.

import { createStore, delMany, get, keys, setMany, type UseStore } from "idb-keyval";
import { drawNotice, reason } from "./dom.js";
import type { Files } from "./paths.js";
import { Work, type Edit } from "./work.js";

/** A tab that is being reloaded may hold its lock for a moment longer. */
const LOCK_WAIT_MS = 300;

/** Stored as `ID` at every edit. The files as they were opened are stored once, as `ID/files`. */
interface Progress {
  selected: string;
  edits: Map<string, Edit>;
  time: number;
}

let store: UseStore;
let id = `${Date.now()}-${Math.random()}`;
let storedFiles: Files | undefined;
let latest = 0;
let isStored = true;

/** Holds a record until the tab closes. False if another tab does. */
function claim(name: string): Promise<boolean> {
  return new Promise((resolve) => {
    const hold = (): Promise<never> => new Promise(() => resolve(true));
    navigator.locks.request(`skillcell ${name}`, { signal: AbortSignal.timeout(LOCK_WAIT_MS) }, hold).catch(() => resolve(false));
  });
}

function warn(error: unknown): void {
  drawNotice("storage", `This browser cannot keep your work (${reason(error)}). Download it before you close the tab.`);
}

/** The work that a closed tab left: of several, the latest that has not been downloaded. */
export async function restore(): Promise<Work | undefined> {
  try {
    if (!navigator.locks) throw new Error("the page is not served from localhost or over HTTPS");
    store = createStore("skillcell-workbench", "work");
    const names = (await keys<string>(store)).filter((key) => !key.endsWith("/files"));
    const records = await Promise.all(names.map(async (name) => ({ name, ...((await get(name, store)) as Progress) })));
    const isAtRisk = ({ edits }: Progress): number => Number([...edits.values()].some((edit) => !edit.isDownloaded));
    const held = new Set((await navigator.locks.query()).held?.map(({ name }) => name));
    const unopened = records.filter((record) => isAtRisk(record) && !held.has(`skillcell ${record.name}`));
    for (const record of records.toSorted((a, b) => isAtRisk(b) - isAtRisk(a) || b.time - a.time)) {
      // oxlint-disable-next-line no-await-in-loop -- only the first that is free may be claimed
      if (await claim(record.name)) return await adopt(record.name, unopened.some((other) => other !== record));
    }
    await claim(id);
  } catch (error) {
    warn(error);
  }
  return undefined;
}

async function adopt(name: string, hasOthers: boolean): Promise<Work | undefined> {
  id = name;
  // Read again, since the tab that held it may have written until it let go.
  const [progress, files] = await Promise.all([get<Progress>(id, store), get<Files>(`${id}/files`, store)]);
  if (hasOthers) drawNotice("storage", "Another closed tab left edits too. Open this page in a second tab to get them.");
  storedFiles = files;
  return progress && files && new Work(files, progress.selected, progress.edits);
}

/** Work that has no edits is on the author's disk already, and is not kept. */
export async function keep({ files, selected, edits }: Work): Promise<void> {
  const turn = ++latest;
  const entries: [string, unknown][] = [[id, { selected, edits, time: Date.now() } satisfies Progress]];
  if (storedFiles !== files) entries.push([`${id}/files`, files]);
  [storedFiles, isStored] = [edits.size ? files : undefined, false];
  try {
    if (!store) return;
    await (edits.size ? setMany(entries, store) : delMany([id, `${id}/files`], store));
    if (turn === latest && (storedFiles || !edits.size)) isStored = true;
  } catch (error) {
    storedFiles = undefined;
    warn(error);
  }
}

/** False while the last edit is being written, and if it could not be. */
export function isKept(): boolean {
  return isStored;
}

// Reading and writing zip files.

import * as zip from "@zip.js/zip.js/lib/zip-core-custom.js";
import { reason } from "./dom.js";
import type { Files } from "./paths.js";

zip.configure({ useWebWorkers: false, maxWorkers: 16 });

const CAUSES: Record<string, string> = {
  [zip.ERR_ENCRYPTED]: "needs a password; pack the skill again without one",
  [zip.ERR_INVALID_CRC32]: "is damaged: its checksum is wrong; get or pack the archive again",
  [zip.ERR_UNSUPPORTED_COMPRESSION]: "is compressed in a way that browsers cannot read; pack it again with Deflate",
};

/** The regular files that `admit` wants. As in the command, one bad entry refuses the whole archive. */
export async function unpack(bytes: Uint8Array, admit: (path: string, size: number) => boolean): Promise<Files> {
  const entries = await new zip.ZipReader(new zip.Uint8ArrayReader(bytes)).getEntries().catch((error: Error & { filename?: string }) => {
    throw new Error(error.message === zip.ERR_UNSAFE_FILENAME ? `the entry ${error.filename} would leave the archive's folder` : "it is not a zip file, or it is cut short");
  });
  const wanted = new Map<string, zip.FileEntry>();
  for (const entry of entries) {
    const path = entry.filename.split(/[/\\]/).filter((part) => part !== "" && part !== ".").join("/");
    if (entry.directory || entry.symlink || !path || !admit(path, entry.uncompressedSize)) continue;
    if (wanted.has(path)) throw new Error(`it holds ${path} twice`);
    wanted.set(path, entry);
  }
  const read = async ([path, entry]: [string, zip.FileEntry]) => {
    const content = await entry.getData(new zip.Uint8ArrayWriter(), { checkCrc32: true }).catch((error) => {
      throw new Error(`${path} ${CAUSES[error.message] ?? `is damaged (${reason(error)}); get or pack the archive again`}`);
    });
    return [path, { bytes: content, isExecutable: entry.executable }] as const;
  };
  return new Map(await Promise.all([...wanted].map(read)));
}

export async function pack(files: Files): Promise<Blob> {
  const writer = new zip.ZipWriter(new zip.BlobWriter("application/zip"));
  for (const [path, { bytes, isExecutable }] of files) {
    // A browser does not tell the permissions of a folder's files.
    const executable = isExecutable ?? (bytes[0] === 0x23 && bytes[1] === 0x21);
    // oxlint-disable-next-line no-await-in-loop -- entries are written in order
    await writer.add(path, new zip.Uint8ArrayReader(bytes), { executable });
  }
  return writer.close();
}

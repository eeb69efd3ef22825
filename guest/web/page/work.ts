// The open files, and what the author has changed in them.

import { ARCHIVE, IN_ARCHIVE, type Entry, type Files } from "./paths.js";

export type Mark = "" | "edited" | "edited, downloaded";

export interface Edit {
  bytes: Uint8Array;
  isDownloaded: boolean;
}

export class Work {
  constructor(
    /** As they were opened. */
    readonly files: Files,
    public selected: string,
    readonly edits = new Map<string, Edit>(),
  ) {}

  bytes(path: string): Uint8Array {
    return (this.edits.get(path) ?? (this.files.get(path) as Entry)).bytes;
  }

  edit(path: string, bytes: Uint8Array): void {
    const opened = (this.files.get(path) as Entry).bytes;
    if (opened.length === bytes.length && opened.every((byte, index) => byte === bytes[index])) this.edits.delete(path);
    else this.edits.set(path, { bytes, isDownloaded: false });
  }

  mark(path: string): Mark {
    const edit = this.edits.get(path);
    return edit ? (edit.isDownloaded ? "edited, downloaded" : "edited") : "";
  }

  /** The paths whose edits exist nowhere but in this browser. */
  undownloaded(): string[] {
    return [...this.edits].filter(([, edit]) => !edit.isDownloaded).map(([path]) => path);
  }

  /** The files below `folder` as they are now, by their paths within it. An archive becomes a folder. */
  below(folder: string): Files {
    const paths = [...this.files.keys()].filter((path) => path.startsWith(folder));
    const folders = new Map<string, string>();
    const unarchived = (path: string): string => {
      const [archive, ...inner] = path.split(IN_ARCHIVE);
      if (!inner.length || !ARCHIVE.test(archive)) return path;
      if (!folders.has(archive)) {
        const stem = archive.replace(ARCHIVE, "");
        const isTaken = [...folders.values()].includes(stem) || paths.some((other) => `${other}/`.startsWith(`${folder}${stem}/`));
        folders.set(archive, isTaken ? archive : stem);
      }
      return `${folders.get(archive)}/${inner.join(IN_ARCHIVE)}`;
    };
    return new Map(paths.map((path) => [unarchived(path.slice(folder.length)), { ...this.files.get(path), bytes: this.bytes(path) }]));
  }
}

// The page's files, and the paths by which it knows them.

export interface Entry {
  bytes: Uint8Array;
  isExecutable?: boolean;
}

export type Files = Map<string, Entry>;

/** After an archive's name, this makes the folder in which the catalog expects its content. */
export const IN_ARCHIVE = "!/";
export const ARCHIVE = /\.(zip|skill)$/i;

export const isSkillFile = (path: string): boolean => /(^|\/)skill\.md$/i.test(path);
/** With its final `/`, if it has one. */
export const folderOf = (path: string): string => path.slice(0, path.lastIndexOf("/") + 1);
/** The same for a folder as the catalog gives it. */
export const asFolder = (path: string): string => (path === "." ? "" : `${path}/`);

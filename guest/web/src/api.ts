// The package's interface. It only converts values: the component does the work.

import { Isolated } from "./component.js";
import type { Collection } from "./generated/interfaces/skillcell-skills-in-memory.js";
import type * as wit from "./generated/interfaces/skillcell-skills-steps.js";

/** A file's bytes, or its text. */
export type Content = string | Uint8Array | ArrayBuffer;

export interface Skill {
  /** What it is addressed by: the frontmatter's name, its slug where that is not a valid name, else the folder's. */
  name: string;
  description: string;
  /** Every field of the frontmatter. */
  frontmatter: Record<string, unknown>;
  allowedTools: string[];
  /** `disable-model-invocation` keeps it out of the prompt and of search. */
  hidden: boolean;
}

export interface Diagnostic {
  path: string;
  /** With an error the skill is not loaded; with a warning it is loaded or shadowed. */
  severity: "warning" | "error";
  /** Such as `folder-mismatch`. */
  rule: string;
  message: string;
  fix: string;
  /** From 1. */
  line?: number;
  /** From 1, in characters of `excerpt`. */
  column?: number;
  /** The line itself; of a long one, the part around the column. */
  excerpt?: string;
}

export interface Parsed {
  /** Null when a diagnostic is an error. */
  skill: Skill | null;
  diagnostics: Diagnostic[];
}

export interface ParseOptions {
  /** Makes an error of whatever breaks the Agent Skills specification. */
  strict?: boolean;
}

export interface CatalogOptions extends ParseOptions {
  /** Keeps only the skills with these names, in which `*` matches anything. */
  include?: string[];
  /** Leaves out the skills with these names, in which `*` matches anything. */
  exclude?: string[];
  /** The text of `word-vectors.txt`, from the package `skillcell-word-vectors`. With it, `search` matches by meaning too, as the command does. */
  wordVectors?: string;
}

/** Files by their relative paths, such as `tides/SKILL.md`. */
export type Files = Record<string, Content> | Map<string, Content>;

export interface Root {
  /** Put before each file's path in results. */
  path?: string;
  files: Files;
}

export interface ListedSkill extends Skill {
  /** Its folder. */
  path: string;
  scripts: string[];
}

export interface Prompt {
  /** Empty when there are no skills. */
  text: string;
  /** How many skills were left out to meet the budget. */
  omitted: number;
  /** How many descriptions were cut to meet the budget. */
  shortened: number;
}

export interface Match {
  name: string;
  description: string;
  /** Higher is better. Scores compare only within one search. */
  score: number;
}

export interface Instructions {
  /** What follows the frontmatter, with placeholders such as `{baseDir}` filled in. */
  body: string;
  /** What to give a model: the body, the folder, and a capped list of scripts and files. */
  text: string;
}

export interface Decoded {
  /** Without its byte-order mark, and with its own line endings. */
  text: string;
  encoding: "utf8" | "utf16le" | "utf16be";
  byteOrderMark: boolean;
}

const encoder = new TextEncoder();
const parser = new Isolated((component) => component.steps);

/** Reads one SKILL.md leniently. Its name is compared with `folderName`, if that is given. */
export function parseSkill(content: Content, folderName?: string, options: ParseOptions = {}): Parsed {
  return parseSkills([{ content, folderName }], options)[0];
}

/** The same for many files at once, which is faster. */
export function parseSkills(files: { content: Content; folderName?: string }[], { strict = false }: ParseOptions = {}): Parsed[] {
  const sources = files.map(({ content, folderName }) => ({
    path: folderName ? `${folderName}/SKILL.md` : "SKILL.md",
    folderName: folderName || undefined,
    content: toBytes(content),
  }));
  return parser
    .call((steps) => steps.parse(sources, strict))
    .map(({ skill, diagnostics }) => ({ skill: skill ? toSkill(skill) : null, diagnostics: diagnostics.map(toDiagnostic) }));
}

/** A SKILL.md as text, for an editor. Null if it is in no encoding that a skill may have. */
export function decodeSkill(content: Content): Decoded | null {
  const bytes = toBytes(content);
  return parser.call((steps) => steps.decode(bytes)) ?? null;
}

/** Checks one SKILL.md against the Agent Skills specification. Warnings leave it valid. */
export function validateSkill(content: Content, folderName?: string): { valid: boolean; diagnostics: Diagnostic[] } {
  const { skill, diagnostics } = parseSkill(content, folderName, { strict: true });
  return { valid: skill !== null, diagnostics };
}

/** The skills among some files. A bad skill is reported in `diagnostics`, and never stops the others. */
export class Catalog {
  /** In order of name. */
  readonly skills: ListedSkill[];
  /** In order of path. */
  readonly diagnostics: Diagnostic[];
  readonly #collection: Isolated<Collection>;

  /** Takes the files of one root, or a list of roots with the strongest first. */
  constructor(source: Files | Root[], { strict = false, include = [], exclude = [], wordVectors }: CatalogOptions = {}) {
    // A path, or a server's error page, would otherwise make search worse in silence.
    if (wordVectors !== undefined && !(typeof wordVectors === "string" && /^\uFEFF?\w+ [a-o]{32}/.test(wordVectors))) {
      throw new TypeError("wordVectors must be the text of word-vectors.txt, from the package skillcell-word-vectors");
    }
    const roots = (Array.isArray(source) ? source : [{ files: source }]).map(({ path = "", files }: Root) => ({
      path,
      files: (files instanceof Map ? [...files] : Object.entries(files)).map(([name, content]) => ({ path: name, content: toBytes(content) })),
    }));
    const options = { strict, only: include, except: exclude, wordVectors: wordVectors ?? "" };
    this.#collection = new Isolated(({ inMemory }) => new inMemory.Collection(roots, options));
    this.skills = this.#collection.call((all) => all.skills()).map(({ skill, path, scripts }) => Object.assign(toSkill(skill), { path, scripts }));
    this.diagnostics = this.#collection.call((all) => all.diagnostics()).map(toDiagnostic);
  }

  /** The catalog for a system prompt, in at most `budget` bytes (64 KiB by default). */
  prompt({ format = "xml", budget }: { format?: "xml" | "list"; budget?: number } = {}): Prompt {
    return this.#collection.call((all) => all.renderPrompt(format, budget === undefined ? undefined : toCount(budget)));
  }

  /** The skills that best fit a task, best first. */
  search(query: string, limit = 10): Match[] {
    return this.#collection.call((all) => all.search(query, toCount(limit)));
  }

  /** A skill's instructions. Throws, naming the nearest, if no skill has this name. */
  load(name: string): Instructions {
    return this.#collection.call((all) => all.load(name));
  }

  /** One of a skill's files. Throws if the path leaves the skill or names no file. */
  read(name: string, path: string): Uint8Array {
    return this.#collection.call((all) => all.read(name, path));
  }
}

function toBytes(content: Content): Uint8Array {
  if (typeof content === "string") return encoder.encode(content);
  if (ArrayBuffer.isView(content)) return new Uint8Array(content.buffer, content.byteOffset, content.byteLength);
  if (content instanceof ArrayBuffer) return new Uint8Array(content);
  throw new TypeError("a file's content must be a string, a Uint8Array or an ArrayBuffer");
}

/** The bindings would wrap `Infinity` round to 0. */
function toCount(value: number): number {
  return Math.max(0, Math.min(value, 2 ** 32 - 1));
}

function toSkill({ name, description, frontmatter, allowedTools, hidden }: wit.Skill): Skill {
  return { name, description, frontmatter: JSON.parse(frontmatter), allowedTools, hidden };
}

function toDiagnostic({ position, ...rest }: wit.Diagnostic): Diagnostic {
  return { ...rest, ...position };
}

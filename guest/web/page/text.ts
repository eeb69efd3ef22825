// A file as an editor shows it, which goes back to bytes in the way that it was saved.

import { decodeSkill, type Decoded } from "skillcell";

/** Gives each byte a character of its own, so any file can be shown and saved without loss. */
const LEGACY = new TextDecoder("windows-1252");
const LEGACY_BYTES = new Map([...LEGACY.decode(Uint8Array.from({ length: 256 }, (_, byte) => byte))].map((character, byte) => [character, byte]));
const LABELS = { utf8: "", utf16le: "UTF-16", utf16be: "UTF-16", legacy: "Not UTF-8" };

export class EditedText {
  /** With its own line endings. */
  #saved: string;
  #encoding: Decoded["encoding"] | "legacy";
  readonly #mark: string;
  readonly #lineEnding: string;
  /** With `\n` for every line ending, as a textarea has it. */
  shown: string;

  constructor(bytes: Uint8Array) {
    const decoded = decodeSkill(bytes);
    this.#saved = decoded?.text ?? LEGACY.decode(bytes);
    this.#encoding = decoded?.encoding ?? "legacy";
    this.#mark = decoded?.byteOrderMark ? "\uFEFF" : "";
    this.#lineEnding = /\r\n?|\n/.exec(this.#saved)?.[0] ?? "\n";
    this.shown = this.#saved.replaceAll(/\r\n?/g, "\n");
  }

  get isLegacy(): boolean {
    return this.#encoding === "legacy";
  }

  /** How it is saved, where that is not UTF-8 with `\n`. */
  get label(): string {
    return [LABELS[this.#encoding], { "\r\n": "CRLF", "\r": "CR" }[this.#lineEnding]].filter(Boolean).join(", ");
  }

  convertToUtf8(): void {
    this.#encoding = "utf8";
  }

  /** Replaces only the stretch that differs. A character that a legacy file cannot hold converts it. */
  edit(shown: string): void {
    const [old, most] = [this.shown, Math.min(this.shown.length, shown.length)];
    let [before, after] = [0, 0];
    while (before < most && old[before] === shown[before]) before++;
    while (before + after < most && old[old.length - 1 - after] === shown[shown.length - 1 - after]) after++;
    const typed = shown.slice(before, shown.length - after).replaceAll("\n", this.#lineEnding);
    if (this.isLegacy && [...typed].some((character) => !LEGACY_BYTES.has(character))) this.convertToUtf8();
    this.#saved = this.#saved.slice(0, this.#offset(before)) + typed + this.#saved.slice(this.#offset(old.length - after));
    this.shown = shown;
  }

  toBytes(): Uint8Array {
    const text = this.#mark + this.#saved;
    if (this.#encoding === "utf8") return new TextEncoder().encode(text);
    if (this.isLegacy) return Uint8Array.from(text, (character) => LEGACY_BYTES.get(character) as number);
    const units = new DataView(new ArrayBuffer(text.length * 2));
    for (let index = 0; index < text.length; index++) units.setUint16(index * 2, text.charCodeAt(index), this.#encoding === "utf16le");
    return new Uint8Array(units.buffer);
  }

  /** Where a place in the shown text lies in the saved one. */
  #offset(shownOffset: number): number {
    let offset = shownOffset;
    for (let at = this.#saved.indexOf("\r\n"); at >= 0 && at < offset; at = this.#saved.indexOf("\r\n", at + 2)) offset++;
    return offset;
  }
}

// Quicker ways through the commonest uses of functions that are slow here. Anything else goes the usual way.

import { Buffer } from "node:buffer";
import path from "node:path";
import { fromBytes, native } from "./native.js";

const CHARACTERS_AT_ONCE = 8192;
const MAX_SCANNERS = 64;

/** `quick` gives undefined for what it leaves to the original. */
function shortcut(target, name, quick) {
  const original = target[name];
  const value = function (...args) {
    return quick.apply(this, args) ?? original.apply(this, args);
  };
  Object.defineProperties(value, { name: { value: original.name }, length: { value: original.length } });
  Object.defineProperty(target, name, { value });
}

function fromCodes(codes) {
  let text = "";
  for (let at = 0; at < codes.length; at += CHARACTERS_AT_ONCE)
    text += String.fromCharCode.apply(null, codes.subarray(at, at + CHARACTERS_AT_ONCE));
  return text;
}

const plain = ({ buffer, byteOffset, length }) => new Uint8Array(buffer, byteOffset, length);
const DECODERS = {
  __proto__: null,
  hex: (bytes) => bytes.toHex(),
  latin1: fromCodes,
  binary: fromCodes,
  utf16le: (bytes) => fromCodes(new Uint16Array(bytes.slice(0, bytes.length & ~1).buffer)),
};
const ENCODERS = {
  __proto__: null,
  hex: Uint8Array.fromHex,
  base64: Uint8Array.fromBase64,
  base64url: (text) => Uint8Array.fromBase64(text, { alphabet: "base64url" }),
  latin1: native.encodeLatin1,
  binary: native.encodeLatin1,
  utf16le: native.encodeUtf16,
};
const isOffset = (value) => value === undefined || (Number.isInteger(value) && value >= 0);
const isBytes = (value) => value instanceof Uint8Array;

shortcut(Buffer.prototype, "toString", function (encoding, start, end) {
  if (isOffset(start) && isOffset(end)) return DECODERS[encoding]?.(plain(this).subarray(start, end));
});

shortcut(Buffer, "from", (text, encoding) => {
  if (typeof text !== "string" || typeof encoding !== "string" || !ENCODERS[encoding]) return undefined;
  try {
    return fromBytes(ENCODERS[encoding](text));
  } catch {
    // Node is more lenient than these.
    return undefined;
  }
});

function indexOf(wanted, from, encoding) {
  if (!isBytes(this) || !isOffset(from) || from > this.length || encoding !== undefined) return undefined;
  if (Number.isInteger(wanted)) return Uint8Array.prototype.indexOf.call(this, wanted & 0xff, from);
  const bytes = typeof wanted === "string" ? native.encodeUtf8(wanted.toWellFormed()) : wanted;
  return isBytes(bytes) ? native.findBytes(this, bytes, from ?? 0) : undefined;
}
shortcut(Buffer.prototype, "indexOf", indexOf);
shortcut(Buffer.prototype, "includes", function (...args) {
  const at = indexOf.apply(this, args);
  return at === undefined ? at : at >= 0;
});

shortcut(Buffer, "compare", (left, right) =>
  isBytes(left) && isBytes(right) ? native.compareBytes(left, right) : undefined,
);

shortcut(Buffer.prototype, "fill", function (value, start, end) {
  const isInside = isOffset(start) && isOffset(end) && !(end > this.length);
  if (Number.isInteger(value) && isInside && (start !== undefined || end === undefined))
    return Uint8Array.prototype.fill.call(this, value, start, end);
});

shortcut(path, "join", (...parts) => {
  const joined = parts.every((part) => part && typeof part === "string") && parts.join("/");
  return joined && joined[0] !== "." && !joined.includes("/.") && !joined.includes("//") ? joined : undefined;
});

// The standard's `split` compiles a new expression, and calls it at each position in turn.
const scanners = new Map();
const { exec } = RegExp.prototype;
shortcut(RegExp.prototype, Symbol.split, function (text, limit) {
  const isOrdinary =
    Object.getPrototypeOf(this) === RegExp.prototype &&
    this.exec === exec &&
    !this.unicode &&
    !this.unicodeSets;
  if (!isOrdinary || typeof text !== "string" || text === "" || limit !== undefined) return undefined;
  const flags = `g${this.ignoreCase ? "i" : ""}${this.multiline ? "m" : ""}${this.dotAll ? "s" : ""}`;
  const key = `${flags}/${this.source}`;
  if (scanners.size > MAX_SCANNERS) scanners.clear();
  const scanner = scanners.get(key) ?? scanners.set(key, new RegExp(this.source, flags)).get(key);
  const pieces = [];
  let start = (scanner.lastIndex = 0);
  for (let found; (found = scanner.exec(text)) && found.index < text.length;) {
    if (scanner.lastIndex === start) {
      scanner.lastIndex++;
      continue;
    }
    pieces.push(text.slice(start, found.index));
    if (found.length > 1) pieces.push(...found.slice(1));
    start = scanner.lastIndex;
  }
  pieces.push(text.slice(start));
  return pieces;
});

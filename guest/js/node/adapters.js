// Everything that the modules borrowed from wasm-rquickjs import from its native side.

import { codedError, native, toBytes } from "./native.js";

export const fromByteArray = (bytes) => bytes.toBase64();
export const byteLength = (text) => toByteArray(text).length;
export function toByteArray(text) {
  const digits = text.replaceAll("=", "").replaceAll("-", "+").replaceAll("_", "/");
  return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
}

export const encode = (text) => toBytes(text);
export const utf8_byte_length = (text) => encode(text).length;
export const utf8_decode = (bytes, start, end) =>
  native.decodeUtf8(new Uint8Array(bytes.buffer, bytes.byteOffset + start, Math.max(end - start, 0)));
export function encode_into(text, target) {
  const bytes = encode(text);
  let written = Math.min(bytes.length, target.length);
  while ((bytes[written] & 0xc0) === 0x80) written--;
  target.set(bytes.subarray(0, written));
  return { read: written === bytes.length ? text.length : utf8_decode(bytes, 0, written).length, written };
}

const WINDOWS_1252 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";
const ENCODINGS = {
  "utf-8": /^utf-?8$/,
  "utf-16le": /^utf-16(le)?$/,
  "windows-1252": /^(windows-1252|latin1|iso-8859-1|(us-)?ascii)$/,
};
export const has_native_text_decoder = () => false;
export const canonical_encoding = (label) =>
  Object.keys(ENCODINGS).find((name) => ENCODINGS[name].test(label.trim().toLowerCase()));
export function decode(bytes, encoding, _stream, fatal, keepMark) {
  if (encoding === "windows-1252") {
    return [Array.from(bytes, (byte) => WINDOWS_1252[byte - 0x80] ?? String.fromCharCode(byte)).join("")];
  }
  if (encoding === "utf-8" && fatal && !native.isUtf8(bytes)) return [undefined, "malformed"];
  const text = encoding === "utf-8" ? native.decodeUtf8(bytes) : Buffer.from(bytes).toString("utf16le");
  return [!keepMark && text[0] === "\ufeff" ? text.slice(1) : text];
}

export const class_id = native.classId;
export const detach_buffer = (buffer) => void buffer.transfer(0);
/** An optional short cut, without which an array is copied item by item. */
export const copy_array_data = () => undefined;

export const get_promise_details = native.promiseDetails;
export function get_proxy_details(value, withHandler = true) {
  const details = native.proxyDetails(value);
  return withHandler ? details : details?.[0];
}

export const is_logging_enabled = () => false;
export const timestamp = native.now;

const URL_PARTS = "href protocol username password host hostname port pathname search hash origin".split(" ");
const invalidUrl = (input) =>
  Object.assign(codedError("ERR_INVALID_URL", "Invalid URL", TypeError), { input });

export class URL {
  #parts;

  constructor(input, base) {
    this.#parts = native.parseUrl(`${input}`.toWellFormed(), base === undefined ? base : `${base}`);
    if (!this.#parts) throw invalidUrl(`${input}`);
  }

  static canParse(input, base) {
    return native.parseUrl(`${input}`.toWellFormed(), base === undefined ? base : `${base}`) !== undefined;
  }

  static parse(input, base) {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  toString() {
    return this.#parts[0];
  }

  toJSON() {
    return this.#parts[0];
  }

  static {
    URL_PARTS.forEach((part, index) =>
      Object.defineProperty(this.prototype, part, {
        configurable: true,
        get() {
          return this.#parts[index];
        },
        set(value) {
          const parts = native.changeUrl(this.#parts[0], part, `${value}`.toWellFormed());
          if (!parts) throw invalidUrl(`${value}`);
          this.#parts = parts;
        },
      }),
    );
  }
}
export const domainToASCII = native.domainToAscii;
export const domainToASCIILegacy = native.domainToAscii;
export const domainToUnicode = native.domainToUnicode;

export const intl_validate_timezone = (zone) => native.zoneOffset(zone, 0) !== undefined;
export function intl_dtf_resolve_fields(time, zone) {
  const offset = native.zoneOffset(zone, time);
  const date = new Date(time + offset * 1000);
  const clock = [date.getUTCHours(), date.getUTCMinutes(), date.getUTCSeconds()];
  return [
    date.getUTCFullYear(),
    date.getUTCMonth() + 1,
    date.getUTCDate(),
    ...clock,
    date.getUTCDay(),
    offset / 60,
  ];
}

export function intl_segment(text, granularity) {
  let end = 0;
  const describe = (segment) => [
    (end += segment.length) - segment.length,
    segment,
    /[\p{L}\p{N}]/u.test(segment),
  ];
  return JSON.stringify(native.segment(text, granularity).map(describe));
}

// Unicode's root collation puts these before digits, in this order, and digits before letters.
const PUNCTUATION = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";
const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

/** What decides the order: first the letters, then their accents, then their case. */
function collationKeys(text, numeric, ignorePunctuation) {
  let decomposed = text.normalize("NFD");
  if (ignorePunctuation) decomposed = decomposed.replace(/[\s\p{P}]/gu, "");
  if (numeric)
    decomposed = decomposed.replace(/\d+/g, (digits) => digits.replace(/^0+/, "").padStart(40, "0"));
  const plain = decomposed.replace(/\p{M}/gu, "");
  const ranked = (mark) => `\0${String.fromCharCode(PUNCTUATION.indexOf(mark) + 1)}`;
  return [
    plain.toLowerCase().replace(/[^0-9a-z\x7f-\uffff]/g, ranked),
    decomposed.toLowerCase(),
    plain.replace(/./gsu, (letter) => (letter === letter.toLowerCase() ? "0" : "1")),
  ];
}

/** Sorting compares each text many times. */
const plainKeys = new Map();

export function intl_collator_compare(a, b, sensitivity, numeric, ignorePunctuation) {
  if (plainKeys.size > 100_000) plainKeys.clear();
  const keys = (text) => {
    if (numeric || ignorePunctuation) return collationKeys(text, numeric, ignorePunctuation);
    return plainKeys.get(text) ?? plainKeys.set(text, collationKeys(text)).get(text);
  };
  const [left, right] = [keys(a), keys(b)];
  const accents = sensitivity === "base" || sensitivity === "case" ? 0 : compare(left[1], right[1]);
  const cases = sensitivity === "base" || sensitivity === "accent" ? 0 : compare(left[2], right[2]);
  return compare(left[0], right[0]) || accents || cases;
}

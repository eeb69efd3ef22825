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

export const has_native_text_decoder = () => true;
export const canonical_encoding = native.encodingNamed;

export class NativeTextDecoder {
  #settings;
  #next;

  constructor(encoding, keepsMark) {
    this.#settings = [encoding, keepsMark];
  }

  decode(bytes, goesOn, isStrict) {
    const text = (this.#next ??= native.decoder(...this.#settings, isStrict))(bytes, !goesOn);
    if (!goesOn || text === undefined) this.#next = undefined;
    return text === undefined ? [undefined, "malformed"] : [text];
  }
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

/** collation.js replaces the borrowed collator. */
export const intl_collator_compare = undefined;

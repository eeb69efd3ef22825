// The primitives of src/native, taken out of the scripts' sight, and what their users share.

export const native = globalThis.native;
delete globalThis.native;

/** An error with Node's `code` property. */
export function codedError(code, message, Kind = Error) {
  return Object.assign(new Kind(message), { code });
}

/** A function that says what is missing as soon as it is called. */
export function unsupported(what) {
  return function () {
    throw codedError("ERR_FEATURE_UNAVAILABLE_ON_PLATFORM", `${what} is not supported in this sandbox`);
  };
}

export function toBytes(data, encoding) {
  if (typeof data === "string")
    return encoding ? Buffer.from(data, encoding) : native.encodeUtf8(data.toWellFormed());
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  const message = `The "data" argument must be of type string or an instance of Buffer, TypedArray, or DataView. Received ${typeof data}`;
  throw codedError("ERR_INVALID_ARG_TYPE", message, TypeError);
}

/** Bytes as a Buffer, or as text if there is an encoding. */
export function fromBytes(bytes, encoding) {
  if (encoding === "utf8" || encoding === "utf-8") return native.decodeUtf8(bytes);
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  return encoding && encoding !== "buffer" ? buffer.toString(encoding) : buffer;
}

// `fetch` and its classes, over the host's HTTP.

import { Blob } from "__wasm_rquickjs_builtin/http_blob";
import { FormData, formDataToBlob } from "__wasm_rquickjs_builtin/http_form_data";
import { pipeline } from "node:stream";
import { ReadableStream } from "node:stream/web";
import { send } from "./exchange.js";
import { toBytes } from "./native.js";

const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];

export class Headers {
  #values = new Map();

  constructor(initial) {
    for (const [name, value] of initial?.[Symbol.iterator] ? initial : Object.entries(initial ?? {}))
      this.append(name, value);
  }

  append(name, value) {
    const [key, text] = [name.toLowerCase(), `${value}`.trim()];
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(key) || /[\r\n]/.test(text))
      throw new TypeError(`Invalid header: ${name}`);
    this.#values.set(key, [...(this.#values.get(key) ?? []), text]);
  }

  set(name, value) {
    this.delete(name);
    this.append(name, value);
  }

  delete(name) {
    this.#values.delete(name.toLowerCase());
  }

  get(name) {
    return this.#values.get(name.toLowerCase())?.join(", ") ?? null;
  }

  getSetCookie() {
    return [...(this.#values.get("set-cookie") ?? [])];
  }

  has(name) {
    return this.get(name) !== null;
  }

  keys() {
    return [...this.#values.keys()].sort().values();
  }

  values() {
    return this.keys().map((name) => this.get(name));
  }

  entries() {
    return this.keys().map((name) => [name, this.get(name)]);
  }

  forEach(callback) {
    for (const [name, value] of this) callback(value, name, this);
  }

  [Symbol.iterator]() {
    return this.entries();
  }
}

class Body {
  /** An iterable of pieces, or null. */
  #source;
  #stream;
  bodyUsed = false;

  constructor(body, headers) {
    this.headers = new Headers(headers);
    if (body instanceof FormData) body = formDataToBlob(body, Blob);
    let type = body?.type;
    if (body === undefined || body === null) this.#source = null;
    else if (body instanceof Blob) this.#source = body.stream();
    else if (body[Symbol.asyncIterator]) this.#source = body;
    else if (ArrayBuffer.isView(body) || body instanceof ArrayBuffer) this.#source = [toBytes(body)];
    else {
      this.#source = [toBytes(`${body}`)];
      type = `${body instanceof URLSearchParams ? "application/x-www-form-urlencoded" : "text/plain"};charset=UTF-8`;
    }
    if (type && !this.headers.has("content-type")) this.headers.set("content-type", type);
  }

  get body() {
    return this.#source && (this.#stream ??= ReadableStream.from(this.#source));
  }

  /** A second stream of the body, which leaves this one whole. */
  teeBody() {
    const [kept, given] = this.body?.tee() ?? [];
    this.#stream = kept;
    return given;
  }

  async bytes() {
    if (this.bodyUsed) throw new TypeError("Body is unusable: Body has already been read");
    this.bodyUsed = this.#source !== null;
    const pieces = await Array.fromAsync(this.#stream ?? this.#source ?? [], (piece) => toBytes(piece));
    return new Uint8Array(Buffer.concat(pieces));
  }

  async arrayBuffer() {
    return (await this.bytes()).buffer;
  }

  async blob() {
    return new Blob([await this.bytes()], { type: this.headers.get("content-type") ?? "" });
  }

  async text() {
    return new TextDecoder().decode(await this.bytes());
  }

  async json() {
    return JSON.parse(await this.text());
  }
}

export class Request extends Body {
  constructor(input, options = {}) {
    const base = input instanceof Request ? input : { url: input, method: "GET", redirect: "follow" };
    super(options.body ?? base.body, options.headers ?? base.headers);
    if (!URL.canParse(base.url)) throw new TypeError(`Failed to parse URL from ${base.url}`);
    this.url = new URL(base.url).href;
    this.method = (options.method ?? base.method).toUpperCase();
    this.redirect = options.redirect ?? base.redirect;
    this.signal = options.signal ?? base.signal;
  }

  clone() {
    return new Request(this, { method: this.method, body: this.teeBody() });
  }
}

export class Response extends Body {
  constructor(body, { status = 200, statusText = "", headers, url = "", redirected = false } = {}) {
    super(body, headers);
    Object.assign(this, { status, statusText, url, redirected, ok: status >= 200 && status < 300 });
  }

  static json(value, options) {
    return new Response(JSON.stringify(value), {
      headers: { "content-type": "application/json" },
      ...options,
    });
  }

  clone() {
    return new Response(this.teeBody(), this);
  }
}

export async function fetch(input, options) {
  const request = new Request(input, options);
  let { url, method } = request;
  const { headers } = request;
  let body = await request.bytes();
  for (const [name, value] of [
    ["accept", "*/*"],
    ["user-agent", "node"],
  ])
    if (!headers.has(name)) headers.set(name, value);
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const reply = await send({ method, url, headers: [...headers], body }, request.signal).catch((cause) => {
      throw request.signal?.aborted ? request.signal.reason : new TypeError("fetch failed", { cause });
    });
    const received = new Headers(reply.headers);
    if (!REDIRECTS.includes(reply.status) || !received.has("location") || request.redirect === "manual") {
      const compressed = /^(gzip|deflate)$/.test(received.get("content-encoding")) && method !== "HEAD";
      const content = compressed
        ? pipeline(reply.body, process.getBuiltinModule("zlib").createUnzip(), () => {})
        : reply.body;
      return new Response(content, {
        status: reply.status,
        statusText: reply.reason,
        headers: reply.headers,
        url,
        redirected: hops > 0,
      });
    }
    if (request.redirect === "error") break;
    const next = new URL(received.get("location"), url);
    if (next.origin !== new URL(url).origin)
      ["authorization", "cookie"].forEach((name) => headers.delete(name));
    if (reply.status === 303 ? method !== "HEAD" : reply.status < 303 && method === "POST") {
      [method, body] = ["GET", new Uint8Array()];
      headers.delete("content-type");
    }
    url = next.href;
  }
  throw new TypeError("fetch failed", { cause: new Error("unexpected redirect, or too many") });
}

// The client half of `node:http` and `node:https`.

import { Readable, Writable } from "node:stream";
import { send } from "./fetch.js";
import { codedError, unsupported } from "./native.js";

class IncomingMessage extends Readable {
  httpVersion = "1.1";
  headers = {};
  #body;

  constructor({ status, reason, headers, body }) {
    super();
    Object.assign(this, { statusCode: status, statusMessage: reason, rawHeaders: headers.flat() });
    this.#body = body;
    for (const [name, value] of headers) {
      const [key, earlier] = [name.toLowerCase(), this.headers[name.toLowerCase()]];
      this.headers[key] =
        key === "set-cookie" ? [...(earlier ?? []), value] : earlier ? `${earlier}, ${value}` : value;
    }
  }

  _read() {
    const receive = ({ done, value }) => {
      this.complete = done;
      this.push(done ? null : Buffer.from(value));
    };
    this.#body.next().then(receive, (error) => this.destroy(error));
  }
}

function urlOf(protocol, url, options) {
  const base = new URL(url ?? `${options.protocol ?? protocol}//localhost`);
  if (options.hostname ?? options.host) base.host = options.hostname ?? options.host;
  if (options.port) base.port = options.port;
  return options.path ? base.origin + options.path : base.href;
}

class ClientRequest extends Writable {
  #url;
  #timeout;
  #headers = new Map();
  #pieces = [];

  constructor(protocol, ...given) {
    super({ autoDestroy: false });
    const url = typeof given[0] === "string" || given[0] instanceof URL ? given.shift() : undefined;
    const options = typeof given[0] === "object" ? given.shift() : {};
    [this.#url, this.#timeout] = [urlOf(protocol, url, options), options.timeout];
    this.method = (options.method ?? "GET").toUpperCase();
    if (options.auth)
      this.setHeader("authorization", `Basic ${Buffer.from(options.auth).toString("base64")}`);
    for (const [name, value] of Object.entries(options.headers ?? {})) this.setHeader(name, value);
    if (given[0]) this.once("response", given[0]);
  }

  setHeader(name, value) {
    this.#headers.set(name.toLowerCase(), value);
    return this;
  }

  getHeader(name) {
    return this.#headers.get(name.toLowerCase());
  }

  removeHeader(name) {
    this.#headers.delete(name.toLowerCase());
  }

  setTimeout(timeout, callback) {
    this.#timeout = timeout;
    return callback ? this.once("timeout", callback) : this;
  }

  getHeaders() {
    return Object.fromEntries(this.#headers);
  }

  abort() {
    this.destroy();
  }

  _write(chunk, _, done) {
    this.#pieces.push(chunk);
    done();
  }

  _final(done) {
    done();
    const headers = [...this.#headers].flatMap(([name, values]) =>
      [values].flat().map((value) => [name, `${value}`]),
    );
    const fail = (error) => {
      if (error.code === "ETIMEDOUT") this.emit("timeout");
      if (!this.destroyed) this.destroy(error);
      else if (!this.errored) this.emit("error", codedError("ECONNRESET", "socket hang up"));
    };
    send({
      method: this.method,
      url: this.#url,
      headers,
      body: Buffer.concat(this.#pieces),
      timeout: this.#timeout,
    }).then(
      (reply) => process.nextTick(() => this.emit("response", new IncomingMessage(reply))),
      (error) => process.nextTick(fail, error),
    );
  }
}

/** The host makes the connections, so an agent has nothing to do. */
class Agent {
  destroy() {}
}

export const [http, https] = ["http:", "https:"].map((protocol) => ({
  Agent,
  ClientRequest,
  IncomingMessage,
  globalAgent: new Agent(),
  request: (...given) => new ClientRequest(protocol, ...given),
  get: (...given) => new ClientRequest(protocol, ...given).end(),
  createServer: unsupported("Listening on a socket"),
}));

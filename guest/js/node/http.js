// The client half of `node:http` and `node:https`.

import { Readable, Writable } from "node:stream";
import { send } from "./exchange.js";
import { codedError, unsupported } from "./native.js";
import { abortError } from "./timers.js";

class IncomingMessage extends Readable {
  httpVersion = "1.1";
  headers = {};
  #body;
  #giveUp;
  #onProgress;

  constructor({ status, reason, headers, body }, giveUp, onProgress) {
    super();
    [this.#giveUp, this.#onProgress] = [giveUp, onProgress];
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
      this.#onProgress();
      this.push(done ? null : Buffer.from(value));
    };
    this.#body.next().then(receive, (error) => this.destroy(error));
  }

  _destroy(error, done) {
    this.#giveUp();
    done(error?.code === "ECONNRESET" && this.listenerCount("error") === 0 ? null : error);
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
  #controller = new AbortController();
  #reply;
  #timer;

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
    const abort = () => this.#reply?.complete || this.destroy(abortError(options.signal));
    if (options.signal?.aborted) abort();
    else options.signal?.addEventListener("abort", abort);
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
    this.#restartTimer();
    return callback ? this.once("timeout", callback) : this;
  }

  /** As in Node, silence for that long is only an event. The request goes on unless it is destroyed. */
  #restartTimer() {
    clearTimeout(this.#timer);
    if (this.#timeout > 0 && !this.#controller.signal.aborted)
      this.#timer = setTimeout(() => this.emit("timeout"), this.#timeout).unref();
  }

  #giveUp(reason) {
    this.#controller.abort(reason);
    this.#restartTimer();
  }

  _destroy(error, done) {
    this.#giveUp(codedError("ECONNRESET", "aborted"));
    done(error ?? (this.#reply ? null : codedError("ECONNRESET", "socket hang up")));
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
    const request = { method: this.method, url: this.#url, headers, body: Buffer.concat(this.#pieces) };
    const receive = (reply) => {
      this.#reply = new IncomingMessage(
        reply,
        () => this.#giveUp(),
        () => this.#restartTimer(),
      );
      this.#restartTimer();
      if (!this.emit("response", this.#reply)) this.#reply.resume();
    };
    this.#restartTimer();
    send(request, this.#controller.signal).then(
      (reply) => process.nextTick(receive, reply),
      (error) => this.destroy(error),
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

// `MessageChannel`, whose two ports are both in this program.

import { Event, EventTarget } from "node:events";
import { queueTask } from "./loop.js";

export class MessageEvent extends Event {
  constructor(type, { data = null, ports = [], ...options } = {}) {
    super(type, options);
    Object.assign(this, { data, ports });
  }
}

let connect;
export let receiveMessageOnPort;

export class MessagePort extends EventTarget {
  #other;
  #waiting = [];
  #isStarted = false;
  #onmessage = null;
  /** For each of Node's listeners, which take the data itself, the one that takes the event. */
  #adapters = new Map();

  postMessage(value, transfer) {
    const listed = [...(transfer?.transfer ?? transfer ?? [])];
    const ports = listed.filter((item) => item instanceof MessagePort);
    const data = structuredClone(value, { transfer: listed.filter((item) => !ports.includes(item)) });
    this.#other?.#waiting.push({ data, ports });
    this.#other?.#deliverLater();
  }

  #deliverLater() {
    queueTask(() => {
      const message = this.#isStarted && this.#waiting.shift();
      if (message) this.dispatchEvent(new MessageEvent("message", message));
    });
  }

  start() {
    if (!this.#isStarted) this.#waiting.forEach(() => this.#deliverLater());
    this.#isStarted = true;
  }

  close() {
    for (const port of this.#other ? [this, this.#other] : []) {
      port.#other = undefined;
      queueTask(() => port.dispatchEvent(new Event("close")));
    }
  }

  addEventListener(type, ...rest) {
    super.addEventListener(type, ...rest);
    if (type === "message") this.start();
  }

  get onmessage() {
    return this.#onmessage;
  }

  set onmessage(listener) {
    if (this.#onmessage) this.removeEventListener("message", this.#onmessage);
    this.#onmessage = listener;
    if (listener) this.addEventListener("message", listener);
  }

  on(type, listener, options) {
    this.#adapters.set(listener, (event) => listener.call(this, event.data));
    this.addEventListener(type, this.#adapters.get(listener), options);
    return this;
  }

  once(type, listener) {
    return this.on(type, listener, { once: true });
  }

  off(type, listener) {
    this.removeEventListener(type, this.#adapters.get(listener));
    return this;
  }

  // No message can come once the loop is idle, so a port never keeps it alive.
  ref() {}
  unref() {}

  static {
    Object.assign(this.prototype, { addListener: this.prototype.on, removeListener: this.prototype.off });
    connect = (first, second) => ([first.#other, second.#other] = [second, first]);
    receiveMessageOnPort = (port) =>
      port.#waiting.length > 0 ? { message: port.#waiting.shift().data } : undefined;
  }
}

export class MessageChannel {
  port1 = new MessagePort();
  port2 = new MessagePort();

  constructor() {
    connect(this.port1, this.port2);
  }
}

// The small modules that describe the machine, or stand for what a sandbox does not have.

import { MessageChannel, MessagePort, receiveMessageOnPort } from "./messages.js";
import { native, unsupported } from "./native.js";
import { env, state } from "./process.js";
import { signalNumbers } from "./signals.js";

const missing = (what, names) =>
  Object.fromEntries(names.split(" ").map((name) => [name, unsupported(what)]));

export const os = {
  EOL: "\n",
  devNull: "/dev/null",
  constants: { signals: signalNumbers },
  homedir: () => env.HOME ?? "/",
  tmpdir: () => env.TMPDIR ?? "/tmp",
  hostname: () => "sandbox",
  platform: () => "linux",
  type: () => "Linux",
  release: () => "0.0.0-skillcell",
  version: () => "skillcell",
  arch: () => "wasm32",
  machine: () => "wasm32",
  endianness: () => "LE",
  availableParallelism: () => 1,
  cpus: () => [{ model: "WebAssembly", speed: 0, times: {} }],
  loadavg: () => [0, 0, 0],
  networkInterfaces: () => ({}),
  uptime: () => process.uptime(),
  userInfo: () => ({ uid: 1000, gid: 1000, username: "sandbox", homedir: os.homedir(), shell: "/bin/bash" }),
  ...missing("Reading the machine's memory size", "totalmem freemem"),
};

let entries = [];

function addEntry(name, entryType, startTime, duration) {
  entries.push({ name: `${name}`, entryType, startTime, duration });
  return entries.at(-1);
}

/** A time, given as itself or as the name of a mark. */
function timeOf(mark) {
  const time = typeof mark === "string" ? performance.getEntriesByName(mark, "mark").at(-1)?.startTime : mark;
  if (time === undefined)
    throw new DOMException(`The "${mark}" performance mark has not been set`, "SyntaxError");
  return time;
}

const clearing = (type) => (name) => {
  entries = entries.filter(
    (entry) => entry.entryType !== type || (name !== undefined && entry.name !== name),
  );
};

export const performance = {
  mark: (name, options) => addEntry(name, "mark", options?.startTime ?? performance.now(), 0),
  measure(name, from, to) {
    const { start = 0, end = performance.now() } = from instanceof Object ? from : { start: from, end: to };
    return addEntry(name, "measure", timeOf(start), from?.duration ?? timeOf(end) - timeOf(start));
  },
  getEntries: () => entries.toSorted((a, b) => a.startTime - b.startTime),
  getEntriesByType: (type) => performance.getEntries().filter((entry) => entry.entryType === type),
  getEntriesByName: (name, type) =>
    performance
      .getEntries()
      .filter((entry) => entry.name === name && entry.entryType === (type ?? entry.entryType)),
  clearMarks: clearing("mark"),
  clearMeasures: clearing("measure"),
  now: () => native.now() - state.started,
  get timeOrigin() {
    return Date.now() - performance.now();
  },
};

export const tty = { isatty: () => false, ...missing("A terminal", "ReadStream WriteStream") };

const isIPv4 = (text) => /^((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.(?!$)|$)){4}$/.test(text);
const isIPv6 = (text) => /^[\da-f:.]+$/i.test(text) && URL.canParse(`http://[${text}]`);
export const net = {
  isIPv4,
  isIPv6,
  isIP: (text) => (isIPv4(text) ? 4 : isIPv6(text) ? 6 : 0),
  ...missing("A raw socket", "connect createConnection createServer Socket Server"),
};

export const tls = missing("A raw socket", "connect createServer TLSSocket");
export const dns = { ...missing("DNS", "lookup resolve"), promises: missing("DNS", "lookup resolve") };
export const worker_threads = {
  isMainThread: true,
  parentPort: null,
  workerData: null,
  threadId: 0,
  MessageChannel,
  MessagePort,
  receiveMessageOnPort,
  ...missing("A thread", "Worker"),
};

export const vm = {
  runInThisContext: (source, options) => native.evaluate(source, options?.filename ?? "evalmachine"),
  ...missing("A second JavaScript context", "createContext runInContext runInNewContext Script"),
};

export const http2 = { constants: {}, ...missing("HTTP/2", "connect createServer createSecureServer") };

/** Libraries publish to these for tracing tools, of which there are none here. */
const silentChannel = () => ({ hasSubscribers: false, publish() {}, subscribe: unsupported("Tracing") });
export const diagnostics_channel = {
  channel: silentChannel,
  tracingChannel: silentChannel,
  hasSubscribers: () => false,
  subscribe: unsupported("Tracing"),
};

/** QuickJS cannot carry a context across `await`, so a store would silently be lost. */
export const async_hooks = {
  AsyncLocalStorage: class AsyncLocalStorage {
    run = unsupported("AsyncLocalStorage");
    enterWith = this.run;
    getStore() {}
  },
  AsyncResource: class AsyncResource {
    runInAsyncScope(callback, receiver, ...args) {
      return callback.apply(receiver, args);
    }
    emitDestroy() {}
  },
  createHook: unsupported("async_hooks.createHook"),
};

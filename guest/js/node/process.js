// `process`. Its streams are in stdio.js, and main.js fills in what belongs to one run.

import EventEmitter from "node:events";
import path from "node:path";
import { nextTick } from "./loop.js";
import { codedError, native } from "./native.js";
import { deliverSignalsTo, sendSignal } from "./signals.js";

export { nextTick };

/** The release whose behaviour this follows, for scripts that check. */
const VERSION = "26.15.1";
const variables = {};
export const state = { cwd: "/", started: 0, exiting: false };

export const env = new Proxy(variables, {
  set(_, name, value) {
    variables[name] = `${value}`;
    if (name === "TZ") native.setZone(variables.TZ);
    return true;
  },
});

function hrtime([seconds, nanoseconds] = [0, 0]) {
  const elapsed = Math.round(native.now() * 1e6) - seconds * 1e9 - nanoseconds;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}
hrtime.bigint = () => BigInt(Math.round(native.now() * 1e6));

const process = Object.assign(new EventEmitter(), {
  [Symbol.toStringTag]: "process",
  title: "node",
  version: `v${VERSION}`,
  versions: { node: VERSION },
  release: { name: "node" },
  features: {},
  platform: "linux",
  arch: "wasm32",
  pid: undefined,
  ppid: undefined,
  argv: [],
  argv0: "node",
  execArgv: [],
  execPath: "/usr/bin/node",
  exitCode: undefined,
  env,
  nextTick,
  hrtime,
  cwd: () => state.cwd,
  uptime: () => (native.now() - state.started) / 1000,
  getuid: () => 1000,
  getgid: () => 1000,
  geteuid: () => 1000,
  // QuickJS's heap is the instance's one memory.
  memoryUsage: () => ({
    rss: native.memorySize(),
    heapTotal: native.memorySize(),
    heapUsed: native.memorySize(),
    external: 0,
    arrayBuffers: 0,
  }),

  umask(mask) {
    const old = native.umask();
    if (mask !== undefined) native.setUmask(typeof mask === "string" ? parseInt(mask, 8) : mask);
    return old;
  },

  chdir(folder) {
    process.getBuiltinModule("fs").readdirSync(folder);
    state.cwd = path.resolve(folder);
  },

  exit(code) {
    process.exitCode = code ?? process.exitCode;
    if (!state.exiting) {
      state.exiting = true;
      process.emit("exit", Number(process.exitCode ?? 0));
    }
    native.exit(Number(process.exitCode ?? 0) & 0xff);
  },

  kill(pid, signal) {
    if (sendSignal(Number(pid), signal)) return true;
    throw Object.assign(codedError("ESRCH", "kill ESRCH"), { errno: -3, syscall: "kill" });
  },

  emitWarning(warning) {
    process.stderr.write(`(node:${process.pid}) Warning: ${warning?.message ?? warning}\n`);
  },

  loadEnvFile(file = ".env") {
    const text = process.getBuiltinModule("fs").readFileSync(file, "utf8");
    for (const [name, value] of Object.entries(process.getBuiltinModule("util").parseEnv(text)))
      env[name] ??= value;
  },
});

deliverSignalsTo(process);
globalThis.process = process;
export default process;

// `node:child_process`. The host runs a child to its end, so its output arrives all at once.

import EventEmitter from "node:events";
import path from "node:path";
import { PassThrough, Writable } from "node:stream";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { operations } from "./files.js";
import { hooks, nextTick } from "./loop.js";
import { codedError, fromBytes, native, toBytes, unsupported } from "./native.js";

/** Sorts out `(file, [args], [options], [callback])`. */
function parameters(file, ...rest) {
  const args = (rest.find(Array.isArray) ?? []).map(String);
  const options = rest.find((value) => value?.constructor === Object) ?? {};
  const argv = options.shell
    ? [options.shell === true ? "sh" : options.shell, "-c", [file, ...args].join(" ")]
    : [file, ...args];
  const given = Array.isArray(options.stdio) ? options.stdio : Array(3).fill(options.stdio);
  // Each becomes "pipe", "ignore" or a descriptor.
  const stdio = [0, 1, 2].map((fd) =>
    given[fd] === "inherit" ? fd : (given[fd]?.fd ?? given[fd] ?? "pipe"),
  );
  return { file, args, argv, options, stdio, callback: rest.find((value) => typeof value === "function") };
}

function run({ file, args, argv, options, stdio }, input, syscall) {
  const target = (fd) => ({ 1: "stdout", 2: "stderr" })[stdio[fd]] ?? `${stdio[fd]}`;
  const failure = (code, reason = code) =>
    Object.assign(codedError(code, `${syscall} ${file} ${reason}`), { syscall, path: file, spawnargs: args });
  let completion;
  try {
    completion = native.spawn({
      argv,
      env: Object.entries(options.env ?? process.env).flatMap(([name, value]) =>
        value === undefined ? [] : [[name, `${value}`]],
      ),
      cwd: path.resolve(options.cwd instanceof URL ? fileURLToPath(options.cwd) : (options.cwd ?? ".")),
      input: stdio[0] === 0 ? undefined : stdio[0] > 2 ? operations.readFile(stdio[0]) : toBytes(input ?? ""),
      stdout: target(1),
      stderr: target(2),
      timeout: options.timeout,
    });
  } catch (error) {
    if (!error.code) throw error;
    return {
      error: failure(error.code, error.message),
      status: null,
      signal: null,
      output: [null, null, null],
    };
  }
  const [code, , , timedOut] = completion;
  for (const fd of [1, 2]) if (stdio[fd] > 2) operations.write(stdio[fd], completion[fd]);
  const output = [
    null,
    ...[1, 2].map((fd) => (stdio[fd] === "pipe" ? fromBytes(completion[fd], options.encoding) : null)),
  ];
  return timedOut
    ? { error: failure("ETIMEDOUT"), status: null, signal: "SIGTERM", output }
    : { status: code, signal: null, output };
}

function spawnSync(...given) {
  const call = parameters(...given);
  const result = run(call, call.options.input, "spawnSync");
  return { ...result, pid: 1001, stdout: result.output[1], stderr: result.output[2] };
}

function execFileSync(...given) {
  const { file, args, options } = parameters(...given);
  const { error, ...result } = spawnSync(...given);
  if (!options.stdio && result.stderr) process.stderr.write(result.stderr);
  if (!error && result.status === 0) return result.stdout;
  const details = result.stderr?.length ? `\n${result.stderr}` : "";
  throw Object.assign(error ?? new Error(`Command failed: ${[file, ...args].join(" ")}${details}`), result);
}

class ChildProcess extends EventEmitter {
  pid = 1001;
  exitCode = null;
  signalCode = null;
  killed = false;
  #input = [];
  #started = false;
  #unreported = false;

  constructor(call) {
    super();
    const write = (chunk, _, done) => {
      this.#input.push(chunk);
      done(
        this.#started
          ? codedError("EPIPE", "In this sandbox a child's input must be written before it starts")
          : null,
      );
    };
    this.stdio = call.stdio.map((kind, fd) =>
      kind !== "pipe" ? null : fd === 0 ? new Writable({ write }) : new PassThrough(),
    );
    [this.stdin, this.stdout, this.stderr] = this.stdio;
    hooks.idle.push(() => this.#run(call));
  }

  #run(call) {
    this.#started = true;
    const unstarted = { status: null, signal: this.signalCode, output: [] };
    const result = this.killed ? unstarted : run(call, Buffer.concat(this.#input), "spawn");
    // Timers that fell due while the child ran go first, as they would have.
    this.#unreported = !this.killed && !result.error;
    hooks.idle.unshift(() => this.#report(result));
  }

  #report({ error, status, signal, output }) {
    this.#unreported = false;
    const failed = error && !signal;
    this.killed ||= Boolean(signal);
    [this.exitCode, this.signalCode] = [failed ? -2 : status, signal];
    this.emit(failed ? "error" : "spawn", error);
    for (const fd of [1, 2]) this.stdio[fd]?.end(output[fd] ?? undefined);
    // By the next idle moment, listeners have had all the output.
    hooks.idle.unshift(() => {
      if (!failed) this.emit("exit", status, signal);
      nextTick(() => this.emit("close", this.exitCode, signal));
    });
  }

  kill(signal = "SIGTERM") {
    if (this.#unreported)
      unsupported("Killing a child that has started, other than by the `timeout` option,")();
    if (!this.#started) [this.killed, this.signalCode] = [true, signal];
    return !this.#started;
  }

  ref() {}

  unref() {}
}

function execFile(...given) {
  const { callback, options, ...call } = parameters(...given);
  const child = new ChildProcess({
    ...call,
    options: { ...options, encoding: undefined },
    stdio: ["pipe", "pipe", "pipe"],
  });
  const pieces = [child.stdout, child.stderr].map((stream) => {
    const received = [];
    stream.on("data", (piece) => received.push(Buffer.from(piece)));
    return received;
  });
  let error = null;
  child.on("error", (failure) => (error = failure));
  return child.on("close", (code, signal) => {
    const [stdout, stderr] = pieces.map((received) =>
      fromBytes(Buffer.concat(received), options.encoding === undefined ? "utf8" : options.encoding),
    );
    const cmd = [call.file, ...call.args].join(" ");
    if (code !== 0)
      error ??= Object.assign(new Error(`Command failed: ${cmd}\n${stderr}`), {
        code,
        killed: child.killed,
        signal,
        cmd,
      });
    callback?.(error, stdout, stderr);
  });
}

const inShell =
  (start) =>
  (command, ...rest) => {
    const { options, callback } = parameters(command, ...rest);
    return start(command, { shell: true, ...options }, callback);
  };
const exec = inShell(execFile);

for (const start of [exec, execFile]) {
  start[promisify.custom] = (...given) => {
    const { promise, resolve, reject } = Promise.withResolvers();
    promise.child = start(...given, (error, stdout, stderr) =>
      error ? reject(Object.assign(error, { stdout, stderr })) : resolve({ stdout, stderr }),
    );
    return promise;
  };
}

export default {
  ChildProcess,
  spawnSync,
  execFileSync,
  execFile,
  exec,
  spawn: (...given) => new ChildProcess(parameters(...given)),
  execSync: inShell(execFileSync),
  fork: unsupported("child_process.fork"),
};

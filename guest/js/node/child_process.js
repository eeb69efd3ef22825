// `node:child_process`.

import EventEmitter from "node:events";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { constants, kindOf, operations, share } from "./files.js";
import { clearTimeout, nextTick, setTimeout, waitNow, watch } from "./loop.js";
import { codedError, fromBytes, native, toBytes, unsupported } from "./native.js";
import { PipeReader, PipeWriter } from "./pipes.js";
import { sendSignal, signalNames } from "./signals.js";
import { abortError } from "./timers.js";

const MAX_BUFFER = 1024 * 1024;
const ERROR_NUMBERS = {
  ENOENT: 2,
  EBADF: 9,
  EAGAIN: 11,
  EACCES: 13,
  EMFILE: 24,
  ENOBUFS: 105,
  ETIMEDOUT: 110,
};

/** Sorts out `(file, [args], [options], [callback])`. */
function parameters(file, ...rest) {
  const args = (rest.find(Array.isArray) ?? []).map(String);
  const options = rest.find((value) => value?.constructor === Object) ?? {};
  const argv = options.shell
    ? [options.shell === true ? "sh" : options.shell, "-c", [file, ...args].join(" ")]
    : [file, ...args];
  const given = Array.isArray(options.stdio) ? options.stdio : Array(3).fill(options.stdio);
  const stdio = Array.from({ length: Math.max(given.length, 3) }, (_, fd) =>
    given[fd] === "inherit" ? fd : (given[fd] ?? (fd < 3 ? "pipe" : "ignore")),
  );
  return { file, args, argv, options, stdio, callback: rest.find((value) => typeof value === "function") };
}

function failure({ file, args }, syscall, code, reason = code) {
  const error = codedError(code, `${syscall} ${file} ${reason}`);
  return Object.assign(error, {
    errno: -ERROR_NUMBERS[code],
    syscall: `${syscall} ${file}`,
    path: file,
    spawnargs: args,
  });
}

/** Gives the child's ID or an error, and our end of each pipe. */
function launch(call, syscall) {
  const { argv, options, stdio } = call;
  if (stdio.includes("ipc")) unsupported("A message channel to a child")();
  const cwd = path.resolve(options.cwd instanceof URL ? fileURLToPath(options.cwd) : (options.cwd ?? "."));
  const [ours, afterwards] = [[], []];
  const theirEnd = (target, fd) => {
    if (target === "ignore") {
      const nothing = operations.open("/dev/null", "r+");
      afterwards.push(() => operations.close(nothing));
      return share(nothing);
    }
    if (typeof target !== "string")
      return (target.fd === undefined && target.hostNumber) || share(target.fd ?? target);
    const ends = native.pipe(true);
    if (fd > 0) ends.reverse();
    ours[fd] = ends[1];
    afterwards.push(() => native.closeShared(ends[0]));
    return ends[0];
  };
  try {
    const descriptors = stdio.map((target, fd) => [fd, theirEnd(target, fd)]);
    if (kindOf(cwd) !== constants.S_IFDIR) throw "ENOENT";
    const env = Object.entries(options.env ?? process.env).flatMap(([name, value]) =>
      value === undefined ? [] : [[name, `${value}`]],
    );
    return { pid: native.spawn({ argv, env, cwd, descriptors }), ours };
  } catch (error) {
    if (typeof error !== "string" && !error.code) throw error;
    return { error: failure(call, syscall, error.code ?? error, error.message), ours };
  } finally {
    for (const action of afterwards) action();
  }
}

function reap(pid) {
  const ending = native.reap(pid);
  return ending && { status: ending[0] ?? null, signal: signalNames[ending[1]] ?? null };
}

function spawnSync(...given) {
  const call = parameters(...given);
  const { input, timeout, killSignal, encoding, maxBuffer = MAX_BUFFER } = call.options;
  if (input !== undefined) call.stdio[0] = "pipe";
  let { pid, ours, error } = launch(call, "spawnSync");
  if (error) {
    ours.forEach((number) => native.closeShared(number));
    return { error, status: null, signal: null, output: null, pid: 0, stdout: null, stderr: null };
  }
  if (ours[0] !== undefined) {
    native.writeShared(ours[0], toBytes(input ?? ""));
    native.closeShared(ours[0]);
  }
  const pieces = call.stdio.map((_, fd) => (fd > 0 && ours[fd] !== undefined ? [] : null));
  const open = new Set(pieces.keys().filter((fd) => pieces[fd]));
  const finishWith = (fd) => open.delete(fd) && native.closeShared(ours[fd]);
  const giveUp = (code) => {
    error ??= failure(call, "spawnSync", code);
    sendSignal(pid, killSignal);
    [...open].forEach(finishWith);
  };
  const deadline = timeout > 0 ? native.now() + timeout : undefined;
  let [ending, size] = [undefined, 0];
  while (!(ending ??= reap(pid)) || open.size > 0) {
    const events = [...open].map((fd) => ["readable", ours[fd]]).concat(ending ? [] : [["ended", pid]]);
    const left = deadline && !error ? deadline - native.now() : undefined;
    if (left <= 0) giveUp("ETIMEDOUT");
    else waitNow(events, left);
    for (const fd of open) {
      const bytes = native.readShared(ours[fd], MAX_BUFFER);
      if (bytes?.length === 0) finishWith(fd);
      else if (bytes) pieces[fd].push(bytes);
      if ((size += bytes?.length ?? 0) > maxBuffer) giveUp("ENOBUFS");
    }
  }
  const output = pieces.map((received) => received && fromBytes(Buffer.concat(received), encoding));
  return { ...(error && { error }), ...ending, output, pid, stdout: output[1], stderr: output[2] };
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
  exitCode = null;
  signalCode = null;
  killed = false;
  connected = false;
  #watcher;
  /** The child's end and that of each of its outputs, until they have come. */
  #awaited = 1;

  constructor(call) {
    super();
    const { pid, ours, error } = launch(call, "spawn");
    Object.assign(this, { pid, spawnfile: call.argv[0], spawnargs: call.argv });
    this.stdio = call.stdio.map((_, fd) =>
      ours[fd] === undefined ? null : new (fd === 0 ? PipeWriter : PipeReader)(ours[fd]),
    );
    [this.stdin, this.stdout, this.stderr] = this.stdio;
    for (const output of this.stdio.slice(1).filter(Boolean)) {
      this.#awaited++;
      output.on("close", () => this.#countDown());
      // Node reads ahead, so a child can write a little that nobody has asked for.
      nextTick(() => output.read(0));
    }
    // Another child has taken over such a stream, and we must not read from it too.
    for (const target of call.stdio)
      if (target instanceof PipeReader && target.fd === undefined) target.destroy();
    if (error) {
      this.stdin?.destroy();
      nextTick(() => this.#end({ status: error.errno, signal: null }, error));
      return;
    }
    nextTick(() => this.emit("spawn"));
    this.#watcher = watch(["ended", pid], () => this.#end(reap(pid)));
    this.#limit(call.options);
  }

  #limit({ timeout, killSignal, signal }) {
    const timer = timeout > 0 ? setTimeout(() => this.kill(killSignal), timeout) : undefined;
    const abort = () => this.kill(killSignal) && this.emit("error", abortError(signal));
    if (signal?.aborted) nextTick(abort);
    else signal?.addEventListener("abort", abort);
    this.once("exit", () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    });
  }

  #end({ status, signal }, error) {
    [this.exitCode, this.signalCode, this.#watcher] = [status, signal, undefined];
    this.stdin?.destroy();
    if (error) this.emit("error", error);
    else this.emit("exit", status, signal);
    // Output that nobody reads would keep its stream from closing.
    nextTick(() =>
      this.stdio.slice(1).forEach((output) => output?.readableFlowing === null && output.resume()),
    );
    this.#countDown();
  }

  #countDown() {
    if (--this.#awaited === 0) this.emit("close", this.exitCode, this.signalCode);
  }

  kill(signal) {
    const wasSent = this.#watcher !== undefined && sendSignal(this.pid, signal);
    this.killed ||= wasSent;
    return wasSent;
  }

  ref() {
    if (this.#watcher) this.#watcher.referenced = true;
  }

  unref() {
    if (this.#watcher) this.#watcher.referenced = false;
  }
}

function execFile(...given) {
  const { callback, options, ...call } = parameters(...given);
  const { timeout, killSignal, encoding = "utf8", maxBuffer = MAX_BUFFER } = options;
  const child = new ChildProcess({
    ...call,
    options: { ...options, timeout: 0 },
    stdio: ["pipe", "pipe", "pipe"],
  });
  let error = null;
  const giveUp = () => {
    child.stdio.forEach((stream) => stream?.destroy());
    child.kill(killSignal);
  };
  const timer = timeout > 0 ? setTimeout(giveUp, timeout) : undefined;
  const isText = Buffer.isEncoding(encoding);
  const pieces = ["stdout", "stderr"].map((name) => {
    const received = [];
    let room = maxBuffer;
    if (isText) child[name]?.setEncoding(encoding);
    child[name]?.on("data", (piece) => {
      received.push(piece.slice(0, Math.max(room, 0)));
      if ((room -= piece.length) >= 0) return;
      error ??= codedError(
        "ERR_CHILD_PROCESS_STDIO_MAXBUFFER",
        `${name} maxBuffer length exceeded`,
        RangeError,
      );
      giveUp();
    });
    return received;
  });
  child.on("error", (cause) => (error ??= cause));
  return child.on("close", (code, signal) => {
    clearTimeout(timer);
    const [stdout, stderr] = pieces.map((received) => (isText ? received.join("") : Buffer.concat(received)));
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

// `node:fs` and `node:fs/promises`, derived from the synchronous operations.

import { promisify } from "node:util";
import { Dirent, Stats, constants, exists, operations } from "./files.js";
import { fileStreams } from "./file_streams.js";
import { glob } from "./glob.js";
import { later, queueTask } from "./loop.js";
import { unsupported } from "./native.js";

export { constants };

/** Node's callback form of a synchronous function. `extra` adds arguments after the result. */
export function withCallback(action, extra = () => []) {
  return (...args) => {
    const callback = typeof args.at(-1) === "function" ? args.pop() : () => {};
    queueTask(() => {
      let result;
      try {
        result = action(...args);
      } catch (error) {
        return callback(error);
      }
      callback(null, result, ...extra(args));
    });
  };
}

class FileHandle {
  constructor(fd) {
    this.fd = fd;
  }

  read(buffer, ...rest) {
    return later(() => ({ bytesRead: operations.read(this.fd, buffer, ...rest), buffer }));
  }

  write(buffer, ...rest) {
    return later(() => ({ bytesWritten: operations.write(this.fd, buffer, ...rest), buffer }));
  }

  readv(buffers, position) {
    return later(() => ({ bytesRead: operations.readv(this.fd, buffers, position), buffers }));
  }

  writev(buffers, position) {
    return later(() => ({ bytesWritten: operations.writev(this.fd, buffers, position), buffers }));
  }

  // Its number may be given to another file, so it must not be used again.
  close() {
    const { fd } = this;
    this.fd = -1;
    return later(() => void (fd === -1 || operations.close(fd)));
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }

  createReadStream(options) {
    return fs.createReadStream(undefined, { ...options, fd: this });
  }

  createWriteStream(options) {
    return fs.createWriteStream(undefined, { ...options, fd: this });
  }

  readLines(options) {
    return process.getBuiltinModule("readline").createInterface({ input: this.createReadStream(options) });
  }

  static {
    const renamed = {
      stat: "fstat",
      truncate: "ftruncate",
      chmod: "fchmod",
      utimes: "futimes",
      sync: "fsync",
      datasync: "fdatasync",
    };
    for (const method of ["readFile", "writeFile", "appendFile", ...Object.keys(renamed)]) {
      this.prototype[method] = function (...args) {
        return later(() => operations[renamed[method] ?? method](this.fd, ...args));
      };
    }
  }
}

class Dir {
  #entries;

  constructor(folder, options) {
    this.path = folder;
    this.#entries = operations.readdir(folder, { ...options, withFileTypes: true }).values();
  }

  readSync() {
    return this.#entries.next().value ?? null;
  }

  read(callback) {
    return callback ? withCallback(() => this.readSync())(callback) : later(() => this.readSync());
  }

  closeSync() {
    this.#entries = [].values();
  }

  close(callback) {
    return callback ? withCallback(() => this.closeSync())(callback) : later(() => this.closeSync());
  }

  async *[Symbol.asyncIterator]() {
    yield* this.#entries;
  }
}

const promises = { constants };
const fs = {
  constants,
  promises,
  Stats,
  Dir,
  Dirent,
  existsSync: exists,
  exists: (file, callback) => queueTask(() => callback(exists(file))),
  watch: unsupported("fs.watch"),
  watchFile: unsupported("fs.watchFile"),
};
for (const [name, operation] of Object.entries({
  ...operations,
  glob,
  opendir: (...args) => new Dir(...args),
})) {
  fs[`${name}Sync`] = operation;
  fs[name] = withCallback(operation, /^(read|write)v?$/.test(name) ? (args) => [args[1]] : undefined);
  if (!/^(f|close$|readv?$|writev?$)/.test(name))
    promises[name] = (...args) => later(() => operation(...args));
}
for (const [name, count] of Object.entries({ read: "bytesRead", write: "bytesWritten" }))
  fs[name][promisify.custom] = (fd, buffer, ...rest) =>
    later(() => ({ [count]: operations[name](fd, buffer, ...rest), buffer }));
fs.exists[promisify.custom] = (file) => later(() => exists(file));
Object.assign(fs, fileStreams(fs));
for (const resolver of [fs.realpath, fs.realpathSync]) resolver.native = resolver;
promises.open = (...args) => later(() => new FileHandle(operations.open(...args)));
promises.glob = async function* (...args) {
  yield* glob(...args);
};

export default fs;

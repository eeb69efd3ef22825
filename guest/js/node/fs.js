// `node:fs` and `node:fs/promises`, derived from the synchronous operations.

import { Readable, Writable } from "node:stream";
import { Dirent, Stats, constants, exists, operations, optionsOf } from "./files.js";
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

class ReadStream extends Readable {
  bytesRead = 0;

  constructor(file, options) {
    const { fd, flags, start, end = Infinity, ...rest } = optionsOf(options);
    super({ highWaterMark: 65536, ...rest });
    Object.assign(this, { path: file, fd, flags, start, end });
  }

  _construct(done) {
    openStream(this, done);
  }

  _read(size) {
    const buffer = Buffer.alloc(Math.min(size, this.end + 1 - (this.start ?? 0) - this.bytesRead));
    const position = this.start === undefined ? null : this.start + this.bytesRead;
    fs.read(this.fd, buffer, 0, buffer.length, position, (error, length) => {
      if (error) return this.destroy(error);
      this.bytesRead += length;
      this.push(length > 0 ? buffer.subarray(0, length) : null);
    });
  }

  _destroy(error, done) {
    closeStream(this, error, done);
  }

  close(callback) {
    this.once("close", callback ?? (() => {})).destroy();
  }
}

class WriteStream extends Writable {
  bytesWritten = 0;

  constructor(file, options) {
    const { fd, flags = "w", mode, encoding, start, ...rest } = optionsOf(options);
    super({ defaultEncoding: encoding, ...rest });
    Object.assign(this, { path: file, fd, flags, mode, start });
  }

  _construct(done) {
    openStream(this, done);
  }

  _write(chunk, _, done) {
    const position = this.start === undefined ? null : this.start + this.bytesWritten;
    fs.write(this.fd, chunk, 0, chunk.length, position, (error) => {
      this.bytesWritten += chunk.length;
      done(error);
    });
  }

  _destroy(error, done) {
    closeStream(this, error, done);
  }

  close(callback) {
    this.end(callback);
  }
}

function openStream(stream, done) {
  if (typeof stream.fd === "number") return done();
  fs.open(stream.path, stream.flags, stream.mode, (error, fd) => {
    stream.fd = fd;
    done(error);
    if (!error) ["open", "ready"].forEach((event) => stream.emit(event, fd));
  });
}

function closeStream(stream, error, done) {
  if (typeof stream.fd === "number") fs.close(stream.fd, () => done(error));
  else done(error);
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

  createReadStream(options) {
    return new ReadStream(undefined, { ...options, fd: this.fd });
  }

  createWriteStream(options) {
    return new WriteStream(undefined, { ...options, fd: this.fd });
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
    for (const method of ["readFile", "writeFile", "appendFile", "close", ...Object.keys(renamed)]) {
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
  ReadStream,
  WriteStream,
  existsSync: exists,
  exists: (file, callback) => queueTask(() => callback(exists(file))),
  createReadStream: (file, options) => new ReadStream(file, options),
  createWriteStream: (file, options) => new WriteStream(file, options),
  watch: unsupported("fs.watch"),
  watchFile: unsupported("fs.watchFile"),
};
for (const [name, operation] of Object.entries({
  ...operations,
  glob,
  opendir: (...args) => new Dir(...args),
})) {
  fs[`${name}Sync`] = operation;
  fs[name] = withCallback(operation, name === "read" || name === "write" ? (args) => [args[1]] : undefined);
  if (!/^(f|close$|read$|write$)/.test(name)) promises[name] = (...args) => later(() => operation(...args));
}
for (const resolver of [fs.realpath, fs.realpathSync]) resolver.native = resolver;
promises.open = (...args) => later(() => new FileHandle(operations.open(...args)));
promises.glob = async function* (...args) {
  yield* glob(...args);
};

export default fs;

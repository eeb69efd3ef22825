// `fs.ReadStream` and `fs.WriteStream`. They are functions, since graceful-fs and others call them on their own objects.

import { Readable, Writable } from "node:stream";
import { inherits } from "node:util";
import { optionsOf } from "./files.js";

/** What both kinds do. `files` is the module through which they work, which a script may have patched. */
const shared = {
  _construct(done) {
    if (this.fd !== null) return done();
    this.files.open(this.path, this.flags, this.mode, (error, fd) => {
      if (error) return done(error);
      this.fd = fd;
      done();
      this.emit("open", fd);
      this.emit("ready");
    });
  },

  _destroy(error, done) {
    const [fd, closed] = [this.fd, (failure) => done(error ?? failure)];
    this.fd = null;
    if (this.handle) this.handle.close().then(closed, closed);
    else if (fd === null) done(error);
    else this.files.close(fd, closed);
  },

  get pending() {
    return this.fd === null;
  },
};

export function fileStreams(fs) {
  function setUp(stream, Base, path, options, more) {
    const { fd = null, flags, mode, start, autoClose = true, fs: files = fs, ...rest } = options;
    Object.assign(stream, { path, fd: fd?.fd ?? fd, flags, mode, start }, more);
    Object.defineProperties(stream, {
      files: { value: files },
      handle: { value: Number.isInteger(fd) ? null : fd },
    });
    Base.call(stream, { ...rest, autoDestroy: autoClose });
  }

  function ReadStream(path, given) {
    if (!(this instanceof ReadStream)) return new ReadStream(path, given);
    const { end = Infinity, flags = "r", highWaterMark = 65536, ...options } = optionsOf(given);
    setUp(this, Readable, path, { ...options, flags, highWaterMark }, { end, bytesRead: 0 });
  }

  function WriteStream(path, given) {
    if (!(this instanceof WriteStream)) return new WriteStream(path, given);
    const { encoding, flags = "w", ...options } = optionsOf(given);
    setUp(this, Writable, path, { ...options, flags, defaultEncoding: encoding }, { bytesWritten: 0 });
  }

  inherits(ReadStream, Readable);
  inherits(WriteStream, Writable);
  for (const { prototype } of [ReadStream, WriteStream])
    Object.defineProperties(prototype, Object.getOwnPropertyDescriptors(shared));
  const positionAfter = ({ start }, count) => (start === undefined ? null : start + count);

  Object.assign(ReadStream.prototype, {
    _read(size) {
      const buffer = Buffer.allocUnsafe(Math.min(size, this.end + 1 - (this.start ?? 0) - this.bytesRead));
      this.files.read(
        this.fd,
        buffer,
        0,
        buffer.length,
        positionAfter(this, this.bytesRead),
        (error, length) => {
          if (error) return this.destroy(error);
          this.bytesRead += length;
          this.push(length > 0 ? buffer.subarray(0, length) : null);
        },
      );
    },

    close(callback) {
      this.once("close", callback ?? (() => {})).destroy();
    },
  });

  Object.assign(WriteStream.prototype, {
    _write(chunk, _, done) {
      this.files.write(this.fd, chunk, 0, chunk.length, positionAfter(this, this.bytesWritten), (error) => {
        this.bytesWritten += error ? 0 : chunk.length;
        done(error);
      });
    },

    _writev(pieces, done) {
      this._write(Buffer.concat(pieces.map((piece) => piece.chunk)), "buffer", done);
    },

    close(callback) {
      if (this.closed) return process.nextTick(callback ?? (() => {}));
      if (callback) this.once("close", callback);
      this.once("finish", this.destroy).end();
    },
  });

  return {
    ReadStream,
    WriteStream,
    createReadStream: (path, options) => new ReadStream(path, options),
    createWriteStream: (path, options) => new WriteStream(path, options),
  };
}

// Streams over the host's descriptors, which wait through the event loop.

import { Readable, Writable } from "node:stream";
import { watch } from "./loop.js";
import { codedError, fromBytes, native } from "./native.js";

const CHUNK = 65536;

const failure = (code, syscall) => Object.assign(codedError(code, `${syscall} ${code}`), { syscall });

export class PipeReader extends Readable {
  #watcher;
  #isWanted = false;
  #referenced = true;

  /** It reads only while the script asks it to, so that it neither takes input nor keeps the script alive. */
  constructor(hostNumber) {
    super({ highWaterMark: CHUNK });
    this.hostNumber = hostNumber;
    this.on("pause", () => this.#update()).on("resume", () => this.#update());
  }

  _read() {
    this.#isWanted = true;
    this.#update();
  }

  #update() {
    this.#watcher?.cancel();
    const isListenedTo = this.readableFlowing !== false || this.listenerCount("readable") > 0;
    if (this.#isWanted && isListenedTo && !this.destroyed)
      this.#watcher = watch(["readable", this.hostNumber], () => this.#receive(), this.#referenced);
  }

  #receive() {
    let bytes;
    try {
      bytes = native.readShared(this.hostNumber, CHUNK);
    } catch (code) {
      return this.destroy(failure(code, "read"));
    }
    if (!bytes) return this.#update();
    this.#isWanted = false;
    this.push(bytes.length > 0 ? fromBytes(bytes) : null);
  }

  _destroy(error, done) {
    this.#update();
    if (this.fd === undefined) native.closeShared(this.hostNumber);
    done(error);
  }

  ref(referenced = true) {
    this.#referenced = referenced;
    this.#update();
    return this;
  }

  unref() {
    return this.ref(false);
  }
}

export class PipeWriter extends Writable {
  #watcher;

  constructor(hostNumber) {
    super({ highWaterMark: CHUNK });
    this.hostNumber = hostNumber;
  }

  _write(chunk, _, done) {
    try {
      if (!native.writeShared(this.hostNumber, chunk)) {
        this.#watcher = watch(["writable", this.hostNumber], () => done());
        return;
      }
    } catch (code) {
      return done(failure(code, "write"));
    }
    done();
  }

  _destroy(error, done) {
    this.#watcher?.cancel();
    native.closeShared(this.hostNumber);
    done(error);
  }

  ref() {}

  unref() {}
}

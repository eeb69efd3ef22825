// `process.stdin`, `stdout` and `stderr`. Input is read only while the script asks for it.

import { Writable } from "node:stream";
import { writeNow } from "./descriptors.js";
import { nextTick } from "./loop.js";
import { codedError, native, toBytes } from "./native.js";
import { PipeReader } from "./pipes.js";

function output(fd) {
  const write = (chunk, encoding) => {
    try {
      writeNow(fd, toBytes(chunk, encoding));
    } catch (code) {
      if (typeof code !== "string") throw code;
      const error = Object.assign(codedError(code, `write ${code}`), { syscall: "write" });
      // `console` adds a listener of its own for each write, which swallows errors.
      if (stream.rawListeners("error").some((listener) => !listener.listener))
        return nextTick(() => stream.emit("error", error));
      if (code !== "EPIPE" && fd === 1) console.error(error);
      // If the reader has gone, that ends most programs quietly.
      native.exit(code === "EPIPE" ? 141 : 1);
    }
  };
  const stream = new Writable({
    write(chunk, _, done) {
      write(chunk);
      done();
    },
  });
  // Writing is synchronous, as Node's is to files and pipes, so the stream's machinery is needed only to call back.
  stream.write = function (chunk, ...rest) {
    if (rest.length > 0) return Writable.prototype.write.call(stream, chunk, ...rest);
    write(chunk);
    return true;
  };
  return Object.assign(stream, { fd, _isStdio: true });
}

export const stdin = Object.assign(new PipeReader(0), { fd: 0 });
export const stdout = output(1);
export const stderr = output(2);

// `process.stdin`, `stdout` and `stderr`. Input is read only while the script asks for it.

import { Readable, Writable } from "node:stream";
import { hooks } from "./loop.js";
import { fromBytes, native, toBytes } from "./native.js";

const CHUNK = 65536;

function output(fd) {
  const write = (chunk, encoding) => {
    try {
      native.writeOutput(fd, toBytes(chunk, encoding));
    } catch (error) {
      if (typeof error !== "string") throw error;
      // The reader has gone, which ends most programs quietly.
      native.exit(141);
    }
  };
  const stream = new Writable({
    write(chunk, _, done) {
      write(chunk);
      done();
    },
  });
  // Writing never waits, so the stream's machinery is needed only to call back.
  stream.write = function (chunk, ...rest) {
    if (rest.length > 0) return Writable.prototype.write.call(stream, chunk, ...rest);
    write(chunk);
    return true;
  };
  return Object.assign(stream, { fd, _isStdio: true });
}

function poll(timeout) {
  const bytes = native.readInput(CHUNK, timeout);
  if (!bytes) return;
  hooks.pollInput = undefined;
  stdin.push(bytes.length > 0 ? fromBytes(bytes) : null);
}

let wanted = false;
function watch(on) {
  hooks.pollInput = on && wanted ? poll : undefined;
  return stdin;
}

export const stdin = new Readable({
  read() {
    wanted = true;
    watch(stdin.readableFlowing !== false || stdin.listenerCount("readable") > 0);
  },
});
stdin.on("pause", () => watch(stdin.listenerCount("readable") > 0));
stdin.on("resume", () => watch(!stdin.readableEnded && !stdin.isPaused()));
stdin.on("close", () => watch(false));
Object.assign(stdin, { fd: 0, ref: () => stdin, unref: () => watch(false) });

export const stdout = output(1);
export const stderr = output(2);

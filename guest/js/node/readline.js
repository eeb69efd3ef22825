// `node:readline`, for input that is not a terminal.

import EventEmitter from "node:events";
import { StringDecoder } from "node:string_decoder";
import { codedError } from "./native.js";

/** Input is paused once a loop over the lines is this far behind. */
const MAX_WAITING = 1024;

class Interface extends EventEmitter {
  closed = false;
  #prompt;
  #answer;
  #detach;

  constructor(input, output) {
    super();
    const options = input.input ? input : { input, output };
    Object.assign(this, { input: options.input, output: options.output, terminal: false });
    this.#prompt = options.prompt ?? "> ";
    const decoder = new StringDecoder("utf8");
    let partial = "";
    const onData = (chunk) => {
      // A final CR is held back, since its LF may be in the next chunk.
      const text = partial + (typeof chunk === "string" ? chunk : decoder.write(chunk));
      const lines = text.split(text.includes("\r") ? /\r\n|\n|\r(?!$)/ : "\n");
      partial = lines.pop();
      for (const line of lines) this.#deliver(line);
    };
    const onEnd = () => {
      if (partial) this.emit("line", partial.replace(/\r$/, ""));
      this.close();
    };
    this.input
      .on("data", onData)
      .on("end", onEnd)
      .on("error", (error) => this.emit("error", error));
    this.#detach = () => this.input.off("data", onData).off("end", onEnd).pause();
    this.input.resume();
  }

  #deliver(line) {
    const answer = this.#answer;
    this.#answer = undefined;
    if (answer) answer(line);
    else this.emit("line", line);
  }

  question(query, ...rest) {
    if (this.closed) throw codedError("ERR_USE_AFTER_CLOSE", "readline was closed");
    this.output?.write(query);
    this.#answer = rest.at(-1);
  }

  setPrompt(prompt) {
    this.#prompt = prompt;
  }

  prompt() {
    this.output?.write(this.#prompt);
  }

  pause() {
    this.input.pause();
    return this;
  }

  resume() {
    this.input.resume();
    return this;
  }

  close() {
    if (this.closed) return;
    this.closed = true;
    this.#detach();
    this.emit("close");
  }

  [Symbol.asyncIterator]() {
    let [waiting, wake, failure] = [[], undefined, undefined];
    this.on("line", (line) => {
      if (waiting.push(line) === MAX_WAITING) this.pause();
      wake?.();
    });
    this.on("close", () => wake?.()).on("error", (error) => {
      failure = error;
      wake?.();
    });
    async function* lines(source) {
      try {
        while (waiting.length > 0 || !source.closed) {
          if (failure) throw failure;
          for (const line of waiting.splice(0)) yield line;
          if (waiting.length > 0 || source.closed || failure) continue;
          source.resume();
          await new Promise((resolve) => (wake = resolve));
          wake = undefined;
        }
      } finally {
        source.close();
      }
    }
    return lines(this);
  }
}

class PromiseInterface extends Interface {
  question(query) {
    return new Promise((resolve) => super.question(query, resolve));
  }
}

export default {
  Interface,
  createInterface: (input, output) => new Interface(input, output),
  clearLine: (stream, direction) => stream.write(`\x1b[${direction < 0 ? 1 : direction > 0 ? 0 : 2}K`),
  clearScreenDown: (stream) => stream.write("\x1b[0J"),
  cursorTo: (stream, x, y) =>
    stream.write(typeof y === "number" ? `\x1b[${y + 1};${x + 1}H` : `\x1b[${x + 1}G`),
  promises: {
    Interface: PromiseInterface,
    createInterface: (input, output) => new PromiseInterface(input, output),
  },
};

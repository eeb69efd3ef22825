import { promisify } from "node:util";
import { clearImmediate, clearTimeout, setImmediate, setInterval, setTimeout } from "./loop.js";
import { codedError } from "./native.js";

export function abortError(signal) {
  return Object.assign(codedError("ABORT_ERR", "The operation was aborted"), {
    name: "AbortError",
    cause: signal.reason,
  });
}

const sleep = (delay, value, { signal, ref = true } = {}) =>
  new Promise((resolve, reject) => {
    if (signal?.aborted) throw abortError(signal);
    const timer = Object.assign(setTimeout(resolve, delay, value), { referenced: ref });
    signal?.addEventListener("abort", () => {
      timer.close();
      reject(abortError(signal));
    });
  });

const promises = {
  setTimeout: sleep,
  setImmediate: (value) => new Promise((resolve) => setImmediate(resolve, value)),
  async *setInterval(delay, value, options) {
    for (;;) yield await sleep(delay, value, options);
  },
  scheduler: { wait: (delay, options) => sleep(delay, undefined, options) },
};
setTimeout[promisify.custom] = promises.setTimeout;
setImmediate[promisify.custom] = promises.setImmediate;

export default {
  setTimeout,
  clearTimeout,
  setInterval,
  clearInterval: clearTimeout,
  setImmediate,
  clearImmediate,
  promises,
};

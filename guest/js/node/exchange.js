// One HTTP request, which the host carries out while the script goes on.

import { watch } from "./loop.js";
import { native } from "./native.js";

/** Gives up a reply whose body nobody can read any more. */
const unread = new FinalizationRegistry(native.closeRequest);

/** Sends a request, once. The body of the reply is an async iterable. `signal` gives either up. */
export async function send(request, signal) {
  signal?.throwIfAborted();
  const id = native.startRequest(request);
  let [watcher, wake] = [];
  const close = () => {
    signal?.removeEventListener("abort", close);
    watcher?.cancel();
    native.closeRequest(id);
    wake?.();
  };
  signal?.addEventListener("abort", close);
  const next = async (take) => {
    try {
      for (;;) {
        signal?.throwIfAborted();
        // Through the loop even if it has come, so that a fast download cannot starve the timers.
        await new Promise((resolve) => (watcher = watch(["answered", id], (wake = resolve))));
        signal?.throwIfAborted();
        const taken = take(id);
        if (taken) return taken;
      }
    } catch (error) {
      close();
      throw error;
    }
  };
  async function* read() {
    try {
      for (let piece; (piece = await next(native.readBody)).length > 0;) yield piece;
    } finally {
      close();
    }
  }
  const [head, body] = [await next(native.takeHead), read()];
  unread.register(body, id);
  return { ...head, body };
}

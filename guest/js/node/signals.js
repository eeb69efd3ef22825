// Signals by name, and their delivery to `process`.

import { hooks, waitNow } from "./loop.js";
import { codedError, native } from "./native.js";

export const signalNames = native.signalNames().map((name) => name && `SIG${name}`);
export const signalNumbers = Object.fromEntries(signalNames.map((name, number) => [name, number]).slice(1));

/** Whether there was such a program. A negative ID means it and all that it started. */
export function sendSignal(id, signal = "SIGTERM") {
  const number = typeof signal === "number" ? signal : signalNumbers[signal];
  if (signalNames[number] === undefined)
    throw codedError("ERR_UNKNOWN_SIGNAL", `Unknown signal: ${signal}`, TypeError);
  const exists = native.sendSignal(Math.abs(id) || process.pid, number, id <= 0);
  // It may have been for us.
  if (hooks.onSignals) waitNow([], 0);
  return exists;
}

/** Has the host leave a signal to `process` for as long as that has listeners for it. */
export function deliverSignalsTo(process) {
  let caught = 0;
  const deliver = (signals) =>
    signalNames.forEach((name, number) => (signals >>> number) & 1 && process.emit(name, name, number));
  const update = (name, isCaught) => {
    if (!Object.hasOwn(signalNumbers, name)) return;
    const bit = 1 << signalNumbers[name];
    caught = (isCaught ? caught | bit : caught & ~bit) >>> 0;
    native.catchSignals(caught);
    hooks.onSignals = caught ? deliver : undefined;
  };
  process.on("removeListener", (name) => update(name, process.listenerCount(name) > 0));
  process.on("newListener", (name) => update(name, true));
}

// The event loop. Calls on files never wait, so they are a queue of tasks. Pipes, children and
// requests are watched through the host.

import { Heap } from "./heap.js";
import { codedError, native } from "./native.js";

const MAX_DELAY = 2 ** 31 - 1;
let ticks = [];
let tasks = [];
let immediates = [];
const timers = new Heap((a, b) => a.due < b.due || (a.due === b.due && a.order < b.order));
const timersById = new Map();
const watchers = new Set();
const rejections = new Map();
let lastTimerId = 0;
let lastTimerOrder = 0;

export const hooks = {
  /** Takes an uncaught error and where it came from. */
  onError: undefined,
  /** Set while the script listens for signals. Takes those that have come, as bits. */
  onSignals: undefined,
};

function requireFunction(callback) {
  if (typeof callback === "function") return callback;
  throw codedError("ERR_INVALID_ARG_TYPE", 'The "callback" argument must be of type function', TypeError);
}

export function nextTick(callback, ...args) {
  ticks.push([requireFunction(callback), args]);
}

export function queueTask(callback) {
  tasks.push(callback);
}

/** A promise of what `action` gives when it is run as a task. */
export function later(action) {
  return new Promise(queueTask).then(action);
}

native.onRejection = (promise, reason, handled) => {
  if (handled) rejections.delete(promise);
  else rejections.set(promise, reason);
};

function guarded(callback, args = [], receiver) {
  try {
    Reflect.apply(callback, receiver, args);
  } catch (error) {
    hooks.onError(error, "uncaughtException");
  }
}

/** Runs one callback, and then the ticks and promise jobs that follow from it. */
export function turn(callback, args, receiver) {
  guarded(callback, args, receiver);
  do {
    while (ticks.length > 0) {
      const batch = ticks;
      ticks = [];
      for (const [tick, values] of batch) guarded(tick, values);
    }
    guarded(native.runJobs);
    for (const [promise, reason] of ticks.length > 0 ? [] : rejections) {
      rejections.delete(promise);
      nextTick(hooks.onError, reason, "unhandledRejection", promise);
    }
  } while (ticks.length > 0);
}

class Timeout {
  #id = ++lastTimerId;
  referenced = true;

  constructor(callback, delay, args, repeats) {
    Object.assign(this, { callback: requireFunction(callback), args, repeats });
    this.delay = delay >= 1 && delay <= MAX_DELAY ? Math.trunc(delay) : 1;
    this.refresh();
  }

  refresh() {
    this.close();
    this.due = native.now() + this.delay;
    this.order = ++lastTimerOrder;
    timers.add(this);
    timersById.set(this.#id, this);
    return this;
  }

  close() {
    if (timersById.delete(this.#id)) timers.remove(this);
    this.due = undefined;
    return this;
  }

  ref() {
    return Object.assign(this, { referenced: true });
  }

  unref() {
    return Object.assign(this, { referenced: false });
  }

  hasRef() {
    return this.referenced;
  }

  [Symbol.dispose]() {
    this.close();
  }

  [Symbol.toPrimitive]() {
    return this.#id;
  }
}

export const setTimeout = (callback, delay, ...args) => new Timeout(callback, delay, args, false);
export const setInterval = (callback, delay, ...args) => new Timeout(callback, delay, args, true);
export function clearTimeout(timer) {
  (timer instanceof Timeout
    ? timer
    : timersById.get(typeof timer === "object" ? undefined : +timer)
  )?.close();
}

class Immediate {
  referenced = true;

  constructor(callback, args) {
    Object.assign(this, { callback: requireFunction(callback), args });
  }

  [Symbol.dispose]() {
    Object.assign(this, { callback() {}, referenced: false });
  }

  static {
    const { ref, unref, hasRef } = Timeout.prototype;
    Object.assign(this.prototype, { ref, unref, hasRef });
  }
}

export function setImmediate(callback, ...args) {
  immediates.push(new Immediate(callback, args));
  return immediates.at(-1);
}

export function clearImmediate(immediate) {
  if (immediate instanceof Immediate) immediate[Symbol.dispose]();
}

/** Calls back once, when an event such as `["readable", number]` has happened. */
export function watch(event, callback, referenced = true) {
  const watcher = { event, callback, referenced, cancel: () => watchers.delete(watcher) };
  watchers.add(watcher);
  return watcher;
}

/** Waits with nothing else running, and gives the places of the events that have happened. */
export function waitNow(events, milliseconds) {
  const [ready, signals] = native.wait(events, milliseconds);
  if (signals !== 0) queueTask(() => hooks.onSignals?.(signals));
  return ready;
}

const isReady = () => tasks.length > 0 || hasReferenced(immediates);

function hasReferenced(items) {
  for (const item of items) if (item.referenced) return true;
  return false;
}

export function isAlive() {
  return isReady() || hasReferenced(watchers) || hasReferenced(timersById.values());
}

function poll() {
  const mayWait = !isReady() && isAlive();
  if (!mayWait && watchers.size === 0 && !hooks.onSignals) return;
  const untilNextTimer = timers.first && Math.max(timers.first.due - native.now(), 0);
  const watched = [...watchers];
  const events = watched.map((watcher) => watcher.event);
  for (const place of waitNow(events, mayWait ? untilNextTimer : 0))
    if (watched[place].cancel()) turn(watched[place].callback);
}

export function runLoop() {
  while (isAlive()) {
    for (const now = native.now(); timers.first?.due <= now;) {
      const timer = timers.first.repeats ? timers.first.refresh() : timers.first.close();
      turn(timer.callback, timer.args, timer);
    }
    const ready = tasks;
    tasks = [];
    for (const task of ready) turn(task);
    const waiting = immediates;
    immediates = [];
    for (const immediate of waiting) turn(immediate.callback, immediate.args, immediate);
    poll();
  }
}

// The event loop. The host's calls block, so "I/O" is a queue of tasks that each run to their end.

import { codedError, native } from "./native.js";

const MAX_DELAY = 2 ** 31 - 1;
let ticks = [];
let tasks = [];
let immediates = [];
/** Soonest first. */
const timers = [];
const rejections = new Map();
let lastTimerId = 0;

export const hooks = {
  /** Takes an uncaught error and where it came from. */
  onError: undefined,
  /** Set while standard input is wanted. Takes the longest time to wait. */
  pollInput: undefined,
  /** Work that waits until nothing else is ready. */
  idle: [],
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
    callback.apply(receiver, args);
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
    this.delay = delay >= 1 && delay <= MAX_DELAY ? Number(delay) : 1;
    this.refresh();
  }

  refresh() {
    this.close();
    this.due = native.now() + this.delay;
    timers.splice(timers.findLastIndex((other) => other.due <= this.due) + 1, 0, this);
    return this;
  }

  close() {
    if (this.due !== undefined) timers.splice(timers.indexOf(this), 1);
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

  [Symbol.toPrimitive]() {
    return this.#id;
  }
}

export const setTimeout = (callback, delay, ...args) => new Timeout(callback, delay, args, false);
export const setInterval = (callback, delay, ...args) => new Timeout(callback, delay, args, true);
export function clearTimeout(timer) {
  (timer instanceof Timeout ? timer : timers.find((other) => +other === +timer))?.close();
}

export function setImmediate(callback, ...args) {
  const immediate = {
    callback: requireFunction(callback),
    args,
    ref: () => immediate,
    unref: () => immediate,
  };
  immediates.push(immediate);
  return immediate;
}

export function clearImmediate(immediate) {
  if (immediate) immediate.callback = () => {};
}

/** Milliseconds until the next timer, which a blocking call should not outlast if it can be aborted. */
export function untilNextTimer() {
  return timers.length > 0 ? Math.max(timers[0].due - native.now(), 0) : undefined;
}

const isReady = () => tasks.length > 0 || immediates.length > 0;

export function isAlive() {
  return (
    isReady() ||
    hooks.idle.length > 0 ||
    hooks.pollInput !== undefined ||
    timers.some((timer) => timer.referenced)
  );
}

export function runLoop() {
  while (isAlive()) {
    for (const now = native.now(); timers[0]?.due <= now;) {
      const timer = timers[0].repeats ? timers[0].refresh() : timers[0].close();
      turn(timer.callback, timer.args, timer);
    }
    const ready = tasks;
    tasks = [];
    for (const task of ready) turn(task);
    const waiting = immediates;
    immediates = [];
    for (const immediate of waiting) turn(immediate.callback, immediate.args);
    if (isReady()) continue;
    if (hooks.idle.length > 0) turn(hooks.idle.shift());
    else if (hooks.pollInput) turn(hooks.pollInput, [untilNextTimer()]);
    else if (isAlive()) native.sleep(untilNextTimer());
  }
}

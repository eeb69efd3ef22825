// The engine's entry: `node`'s command line, and the life of one run.

import { builtins } from "./builtins.js";
import "./language.js";
import path from "node:path";
import { inherit } from "./descriptors.js";
import { hooks, isAlive, runLoop, turn } from "./loop.js";
import { createRequire, runMain } from "./modules.js";
import { native } from "./native.js";
import process, { state } from "./process.js";
import { resolve } from "./resolve.js";

/** Options that change nothing here. `run` is Bun's, and the loaders are for TypeScript. */
const IGNORED =
  /^(run|--(no-|trace-|experimental-|enable-source-maps|max-old-space-size|disable-warning|stack-size).*|--(import|loader)=(tsx|ts-node).*)$/;
const UNSETTLED_AWAIT = 13;

function fail(error, origin, promise) {
  if (origin === "unhandledRejection" && process.emit(origin, error, promise)) return;
  try {
    if (process.emit("uncaughtException", error, origin)) return;
  } catch (second) {
    error = second;
  }
  console.error(error);
  process.exit(1);
}

function refuse(message) {
  console.error(`node: ${message}`);
  process.exit(9);
}

function parseCommandLine(args) {
  const options = { preload: [] };
  while (args.length > 0 && (args[0] === "run" || /^-./.test(args[0]))) {
    const arg = args.shift();
    const [name, attached] = arg.split(/=(.*)/s);
    const value = () => attached ?? args.shift() ?? refuse(`${name} requires an argument`);
    if (arg === "--") break;
    else if (IGNORED.test(arg)) continue;
    else if (name === "-v" || name === "--version")
      Object.assign(options, { source: "process.version", print: true });
    else if (name === "-e" || name === "--eval") options.source = value();
    else if (name === "-p" || name === "-pe" || name === "--print")
      Object.assign(options, { print: true }, args[0] !== "-e" && { source: value() });
    else if (name === "-r" || name === "--require" || name === "--import") options.preload.push(value());
    else if (name === "--input-type") options.extension = value() === "module" ? ".mjs" : "";
    else if (name === "--env-file") process.loadEnvFile(value());
    else refuse(`the option ${name} is not supported in this sandbox`);
  }
  return options;
}

/** Starts the script, and gives the promise of its end if it is an ES module. */
function start(args) {
  const { source, print, preload, extension = "" } = parseCommandLine(args);
  const inline = path.resolve(`[eval]${extension}`);
  const require = createRequire(inline);
  preload.filter((name) => !/^(tsx|ts-node)/.test(name)).forEach(require);
  if (source === undefined && args.length > 0 && args[0] !== "-") {
    process.argv.push(path.resolve(args[0]), ...args.slice(1));
    return runMain(resolve(process.argv[1], inline, "require"));
  }
  process.argv.push(...args);
  for (const name of ["fs", "path", "os", "util", "url", "child_process"]) globalThis[name] = builtins[name];
  const text = source ?? builtins.fs.readFileSync(0, "utf8");
  if (!print) return runMain(inline, text);
  globalThis.require = require;
  return console.log(native.evaluate(text, inline));
}

native.main = (argv, environment, cwd) => {
  Object.assign(state, { cwd, started: native.now() });
  for (const [name, value] of environment) process.env[name] = value;
  [process.pid, process.ppid] = native.identity();
  inherit();
  process.argv.push(process.execPath);
  hooks.onError = fail;
  let unsettled = false;
  turn(() => {
    const ended = start(argv.slice(1));
    unsettled = ended !== undefined;
    ended?.then(
      () => (unsettled = false),
      (error) => fail(error, "uncaughtException"),
    );
    // A module's promise jobs run before its ticks.
    if (ended) native.runJobs();
  });
  do {
    runLoop();
    turn(() => process.emit("beforeExit", process.exitCode ?? 0));
  } while (isAlive());
  process.exit(unsettled ? (process.exitCode ?? UNSETTLED_AWAIT) : undefined);
};

// Importing these now puts them in the snapshot. `process` has properties that are yet to be set.
for (const name of Object.keys(builtins).filter((other) => other !== "process"))
  native.importNow(`node:${name}`);

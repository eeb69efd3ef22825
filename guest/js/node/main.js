// The engine's entry: `node`'s command line, and the life of one run.

import { builtins } from "./builtins.js";
import "./language.js";
import "./shortcuts.js";
import path from "node:path";
import { inherit } from "./descriptors.js";
import { hooks, isAlive, runLoop, turn } from "./loop.js";
import { checkSyntax, createRequire, runMain } from "./modules.js";
import { native } from "./native.js";
import process, { state } from "./process.js";
import { conditions, resolve } from "./resolve.js";

/** Options that change nothing here. `run` is Bun's, and the loaders are for TypeScript. */
const IGNORED =
  /^(run|--(no-|trace-|experimental-|enable-source-maps|max-old-space-size|disable-warning|stack-size|max-semi-space-size|max-http-header-size|use-(openssl|bundled|system)-ca|dns-result-order|pending-deprecation|preserve-symlinks-main|harmony|jitless|title=).*|--(import|loader)=(tsx|ts-node).*)$/;
const UNSETTLED_AWAIT = 13;
/** What `--unhandled-rejections` has chosen. */
let rejections = "throw";

function fail(error, origin, promise) {
  if (origin === "unhandledRejection" && rejections !== "strict") {
    const isHandled = process.emit(origin, error, promise);
    if (rejections === "warn" || (rejections === "warn-with-error-code" && !isHandled))
      process.emitWarning(error);
    if (rejections === "warn-with-error-code" && !isHandled) process.exitCode = 1;
    if (isHandled || rejections !== "throw") return;
  }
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

/** The words of `NODE_OPTIONS`, in which double quotes keep spaces. */
function optionsFromEnvironment() {
  const words = process.env.NODE_OPTIONS?.match(/(?:[^\s"]|"(?:\\.|[^"])*")+/g) ?? [];
  return words.map((word) =>
    word.replace(/"((?:\\.|[^"])*)"/g, (_, quoted) => quoted.replace(/\\(.)/g, "$1")),
  );
}

/** Takes the options from the front of `args`, and adds them to `options`. */
function parseOptions(args, options) {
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
    else if (name === "--env-file-if-exists")
      [value()].filter(builtins.fs.existsSync).forEach(process.loadEnvFile);
    else if (name === "--unhandled-rejections") rejections = value();
    else if (name === "-C" || name === "--conditions") conditions.push(value());
    else if (name === "-c" || name === "--check") options.onlyChecks = true;
    else if (name === "--expose-gc" || name === "--expose_gc") globalThis.gc = native.collectGarbage;
    else refuse(`the option ${name} is not supported in this sandbox`);
  }
  return options;
}

/** Starts the script, and gives the promise of its end if it is an ES module. */
function start(args) {
  const given = [...args];
  const inherited = parseOptions(optionsFromEnvironment(), { preload: [] });
  const { source, print, preload, onlyChecks, extension = "" } = parseOptions(args, inherited);
  process.execArgv = given.slice(0, given.length - args.length);
  const inline = path.resolve(`[eval]${extension}`);
  const require = createRequire(inline);
  preload.filter((name) => !/^(tsx|ts-node)/.test(name)).forEach(require);
  if (source === undefined && args.length > 0 && args[0] !== "-") {
    process.argv.push(path.resolve(args[0]), ...args.slice(1));
    return (onlyChecks ? checkSyntax : runMain)(resolve(process.argv[1], inline, "require"));
  }
  process.argv.push(...args);
  for (const name of Object.keys(builtins))
    if (name !== "module" && !name.includes("/")) globalThis[name] ??= builtins[name];
  const text = source ?? builtins.fs.readFileSync(0, "utf8");
  if (!print) return (onlyChecks ? checkSyntax : runMain)(inline, text);
  globalThis.require = require;
  return console.log(native.evaluate(text, inline));
}

native.main = (argv, environment, cwd) => {
  Object.assign(state, { cwd, started: native.now() });
  for (const [name, value] of environment) process.env[name] = value;
  [process.pid, process.ppid] = native.identity();
  inherit();
  native.startKeepingMatches();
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

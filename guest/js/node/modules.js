// Loads CommonJS, ES modules, TypeScript and JSON, and lets each import the others.

import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { builtinName, builtins } from "./builtins.js";
import { native } from "./native.js";
import { filesFor, packageOf, readText, resolve } from "./resolve.js";

const cache = Object.create(null);
/** What `prepare` made of each file. */
const prepared = new Map();
let mainFile;

const isTypeScript = (file) => /\.[cm]?ts$/.test(file);

/** A function for CommonJS or JSON, or else the source of an ES module. The syntax decides. */
function prepare(file, text) {
  if (file.endsWith(".json")) return (_exports, _require, module) => (module.exports = JSON.parse(text));
  if (file.endsWith(".node")) throw new Error(`${file}: native addons cannot run in this sandbox`);
  const source = (isTypeScript(file) ? native.stripTypes(text) : text).replace(/^#!/, "//");
  if (/\.m[jt]s$/.test(file)) return source;
  try {
    return native.evaluate(
      `(function (exports, require, module, __filename, __dirname) {${source}\n})`,
      file,
    );
  } catch (error) {
    if (file.endsWith(".cjs") || !/\b(import|export|await|__dirname|__filename|require)\b/.test(source))
      throw error;
    return source;
  }
}

function load(file, text) {
  if (text === undefined && !prepared.has(file) && !file.endsWith(".json")) native.admit(file);
  if (!prepared.has(file)) prepared.set(file, prepare(file, text ?? readText(file)));
  return prepared.get(file);
}

function requireFile(file, parent) {
  if (cache[file]) return cache[file].exports;
  const code = load(file);
  if (typeof code === "string") return native.importNow(file);
  const module = {
    id: file === mainFile ? "." : file,
    path: path.dirname(file),
    filename: file,
    exports: {},
    loaded: false,
    parent,
  };
  cache[file] = module;
  module.require = createRequire(file);
  try {
    code.call(module.exports, module.exports, module.require, module, file, module.path);
  } catch (error) {
    delete cache[file];
    prepared.delete(file);
    throw error;
  }
  prepared.delete(file);
  module.loaded = true;
  return module.exports;
}

export function createRequire(from) {
  const file = `${from}`.startsWith("file:") ? fileURLToPath(from) : from;
  const locate = (specifier) =>
    builtinName(specifier) ? specifier : resolve(specifier, file.replace(/\/$/, "/index"), "require");
  const require = (specifier) =>
    builtins[builtinName(specifier)] ?? requireFile(locate(specifier), cache[file]);
  return Object.assign(require, { resolve: locate, cache, main: cache[mainFile] });
}

/** An ES module that presents a value which is not one, with its properties as named exports. */
function facade(value, defaultValue = value) {
  const names =
    Object(value) === value && !Array.isArray(value)
      ? Object.keys(value).filter((name) => name !== "default")
      : [];
  const exported = names.map(
    (name, at) =>
      `const _${at} = import.meta.value[${JSON.stringify(name)}]; export { _${at} as ${JSON.stringify(name)} };`,
  );
  return {
    source: `export default import.meta.defaultValue; ${exported.join("")}`,
    meta: { value, defaultValue },
  };
}

/** TypeScript runners give modules these CommonJS names, and scripts rely on it. */
function commonJsNames(source) {
  const values = { require: "require", __dirname: "dirname", __filename: "filename" };
  const isFree = (name) =>
    new RegExp(`\\b${name}\\b`).test(source) &&
    !new RegExp(`\\b(const|let|var|function)\\s+${name}\\b`).test(source);
  return Object.keys(values)
    .filter(isFree)
    .map((name) => `const ${name} = import.meta.${values[name]};`)
    .join("");
}

native.resolveImport = (specifier, parent) =>
  builtinName(specifier) ? `node:${builtinName(specifier)}` : resolve(specifier, parent, "import");

native.loadImport = (file) => {
  if (file.startsWith("node:")) {
    const builtin = builtins[builtinName(file)];
    return facade(
      file === "node:process" ? { ...builtin, ...Object.getPrototypeOf(builtin) } : builtin,
      builtin,
    );
  }
  const source = cache[file] ? undefined : load(file);
  if (typeof source !== "string") return facade(requireFile(file));
  const dirname = path.dirname(file);
  const meta = {
    url: pathToFileURL(file).href,
    filename: file,
    dirname,
    dir: dirname,
    main: file === mainFile,
    require: createRequire(file),
    resolve: (specifier) =>
      (specifier.startsWith(".")
        ? new URL(specifier, meta.url)
        : pathToFileURL(native.resolveImport(specifier, file))
      ).href,
  };
  return { source: isTypeScript(file) ? commonJsNames(source) + source : source, meta };
};

native.isBuiltin = (specifier) => builtinName(specifier) !== undefined;
Object.assign(native, { filesFor, packageOf });
builtins.module = { createRequire, isBuiltin: native.isBuiltin, builtinModules: Object.keys(builtins) };

export function checkSyntax(file, text) {
  const code = load(file, text);
  if (typeof code === "string") native.checkModule(code);
}

/** Runs the main script. For an ES module, gives the promise of its end. */
export function runMain(file, text) {
  mainFile = file;
  if (typeof load(file, text) === "string") return native.startImport(file)[1];
  requireFile(file, null);
  return undefined;
}

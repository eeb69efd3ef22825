// Finds the file that a specifier means, by Node's rules for packages.
//
// As in tsx and Bun, for which many scripts are written, an import may leave out its extension,
// or say `.js` for a `.ts` file.

import path from "node:path";
import { fileURLToPath } from "node:url";
import { constants, kindOf, realPath } from "./files.js";
import { codedError, native } from "./native.js";

const EXTENSIONS = ["", ".js", ".json", ".ts", ".mjs", ".cjs", ".mts"];
/** Where the host shows the packages that it has installed. */
const INSTALLED = "/.skillcell/node_modules";
/** Those of `exports` that always hold. */
export const conditions = ["node", "default"];
const manifests = new Map();

export function readText(file) {
  const text = native.readText(file);
  return text[0] === "\ufeff" ? text.slice(1) : text;
}

/** Asking for the mode records no denial, and most of the paths that are tried here were never meant. */
const probe = (file) => (native.mode(file) === undefined ? undefined : kindOf(file));
const holds = (folder, name) => probe(path.join(folder, name)) !== undefined;

/** They end at the skill: to look above it would be reported as a denial. */
function* ancestors(folder) {
  for (; folder !== "/" && folder !== process.env.SKILL_DIR; folder = path.dirname(folder)) yield folder;
  yield folder;
}

function manifestOf(folder) {
  if (!manifests.has(folder)) {
    manifests.set(
      folder,
      holds(folder, "package.json") ? JSON.parse(readText(`${folder}/package.json`)) : undefined,
    );
  }
  return manifests.get(folder);
}

const spellings = (name) => [
  ...EXTENSIONS.map((extension) => name + extension),
  name.replace(/\.([cm]?)js$/, ".$1ts"),
];
const isPath = (specifier) => /^(\.\.?(\/|$)|\/)/.test(specifier);

/** The package that a specifier names, unless it is a path, a URL or a package's own `#import`. */
export function packageOf(specifier) {
  return /^([./#]|\w+:)/.test(specifier) ? undefined : specifier.match(/^(@[^/]+\/)?[^/]*/)[0];
}

/** The files that a path could mean, best first, short of reading a folder's `package.json`. */
export function filesFor(specifier) {
  return isPath(specifier) ? [...spellings(specifier), ...spellings(`${specifier}/index`)] : [];
}

function asFile(name) {
  return spellings(name).find((candidate) => probe(candidate) === constants.S_IFREG);
}

function asFileOrFolder(name) {
  const file = asFile(name);
  if (file) return file;
  const main = path.resolve(name, manifestOf(name)?.main ?? "index");
  return asFile(main) ?? asFile(`${main}/index`) ?? asFile(`${name}/index`);
}

/** The first target whose conditions hold; null if the entry is blocked. */
function chooseTarget(target, condition) {
  if (typeof target === "string" || target === null) return target;
  const applies = ([key]) => Array.isArray(target) || key === condition || conditions.includes(key);
  const choices = Object.entries(target).filter(applies);
  return choices.map(([, choice]) => chooseTarget(choice, condition)).find((choice) => choice !== undefined);
}

/** Looks a subpath up in a package's `exports` or `imports`. */
function mapSubpath(map, subpath, condition) {
  if (Object.hasOwn(map, subpath)) return chooseTarget(map[subpath], condition);
  const patterns = Object.keys(map).filter((key) => key.includes("*"));
  for (const pattern of patterns.sort((a, b) => b.indexOf("*") - a.indexOf("*") || b.length - a.length)) {
    const [before, after] = pattern.split("*");
    if (subpath.startsWith(before) && subpath.endsWith(after)) {
      return chooseTarget(map[pattern], condition)?.replaceAll(
        "*",
        subpath.slice(before.length, subpath.length - after.length),
      );
    }
  }
  return undefined;
}

function inPackage(root, subpath, condition) {
  const exported = manifestOf(root)?.exports;
  if (!exported) return asFileOrFolder(path.join(root, subpath));
  const isMap = typeof exported === "object" && Object.keys(exported)[0]?.startsWith(".");
  const target = mapSubpath(isMap ? exported : { ".": exported }, subpath, condition);
  if (!target)
    throw codedError(
      "ERR_PACKAGE_PATH_NOT_EXPORTED",
      `Package subpath '${subpath}' is not defined by "exports" in ${root}/package.json`,
    );
  return asFile(path.join(root, target));
}

/** Where a package may be, best first. */
function* packageFolders(folder) {
  const { NODE_PATH = "", SKILL_DIR } = process.env;
  for (const each of ancestors(folder))
    if (holds(each, "node_modules")) yield path.join(each, "node_modules");
  for (const each of NODE_PATH.split(":")) if (each) yield path.resolve(each);
  if (SKILL_DIR) yield path.join(SKILL_DIR, "node_modules");
  yield INSTALLED;
}

function find(specifier, folder, condition) {
  if (specifier.startsWith("file:")) return asFile(fileURLToPath(specifier));
  if (isPath(specifier)) return asFileOrFolder(path.resolve(folder, specifier));
  if (specifier.startsWith("#")) {
    const scope = ancestors(folder).find(manifestOf);
    const target = scope && mapSubpath(manifestOf(scope).imports ?? {}, specifier, condition);
    return target && find(target, scope, condition);
  }
  // A folder such as `node_modules/.prisma` is loaded as a package too.
  const name = packageOf(specifier) ?? specifier.split("/")[0];
  for (const each of packageFolders(folder)) {
    const found = inPackage(path.join(each, name), `.${specifier.slice(name.length)}`, condition);
    if (found) return found;
  }
  return undefined;
}

/** `condition` is "import" or "require". */
export function resolve(specifier, parent, condition) {
  const found = find(specifier, path.dirname(parent), condition);
  if (found) return realPath(found);
  // If it is outside the grants, this puts the one path that the script named in the report.
  if (isPath(specifier)) kindOf(path.resolve(path.dirname(parent), specifier));
  const code = condition === "import" ? "ERR_MODULE_NOT_FOUND" : "MODULE_NOT_FOUND";
  throw codedError(code, `Cannot find module '${specifier}' from ${parent}`);
}

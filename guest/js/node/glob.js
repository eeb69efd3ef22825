// `fs.glob`.

import path from "node:path";
import { fileURLToPath } from "node:url";
import { Dirent, constants, exists, kindOf, operations } from "./files.js";
import { unsupported } from "./native.js";

function expandBraces(pattern) {
  const found = /\{([^{}]*,[^{}]*|(\d+)\.\.(\d+))\}/.exec(pattern);
  if (!found) return [pattern];
  const [whole, list, low, high] = found;
  const choices = low ? Array.from({ length: high - low + 1 }, (_, at) => Number(low) + at) : list.split(",");
  return choices.flatMap((choice) => expandBraces(pattern.replace(whole, () => choice)));
}

/** The regular expression for one name's pattern. */
function translate(pattern) {
  const piece = (text, kind, choices, members) => {
    if (members) return `[${members.replace(/^!/, "^")}]`;
    if (kind === "!") unsupported("A glob with !(...)")();
    if (kind) return `(?:${choices.split("|").map(translate).join("|")})${kind === "@" ? "" : kind}`;
    return { "*": ".*", "?": "." }[text] ?? RegExp.escape(text);
  };
  return pattern.replace(/([?*+@!])\(([^()]*)\)|\[(.[^\]]*)\]|./gs, piece);
}

function entries(folder) {
  try {
    return operations.readdir(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** The paths below `at` that the names of a pattern lead to. */
function* walk(root, at, [name, ...rest], isExcluded) {
  const [folder, below] = [path.resolve(root, at), (child) => path.join(at, child)];
  if (name === undefined) return yield at || ".";
  if (name === "") return kindOf(folder) === constants.S_IFDIR && (yield* walk(root, at, rest, isExcluded));
  if (!/[*?[(]/.test(name))
    return exists(path.join(folder, name)) && (yield* walk(root, below(name), rest, isExcluded));
  if (name === "**") yield* walk(root, at, rest, isExcluded);
  const matcher = new RegExp(`^${name.startsWith(".") ? "" : "(?!\\.)"}${translate(name)}$`, "s");
  for (const entry of entries(folder)) {
    if (!matcher.test(entry.name) || isExcluded(below(entry.name), entry)) continue;
    if (name === "**" && entry.isDirectory())
      yield* walk(root, below(entry.name), [name, ...rest], isExcluded);
    else if (name !== "**" || rest.length === 0) yield* walk(root, below(entry.name), rest, isExcluded);
  }
}

export function glob(patterns, { cwd = ".", exclude = [], withFileTypes } = {}) {
  const root = cwd instanceof URL ? fileURLToPath(cwd) : cwd;
  const excluded = new Set(Array.isArray(exclude) && exclude.length > 0 ? glob(exclude, { cwd }) : []);
  const isExcluded = (name, entry) =>
    typeof exclude === "function" ? exclude(withFileTypes ? entry : entry.name) : excluded.has(name);
  const matches = (pattern) => [
    ...walk(root, pattern.startsWith("/") ? "/" : "", pattern.split("/"), isExcluded),
  ];
  const found = [...new Set([patterns].flat().flatMap(expandBraces).flatMap(matches)).difference(excluded)];
  if (!withFileTypes) return found;
  return found
    .map((name) => path.resolve(root, name))
    .map((file) => new Dirent(path.basename(file), kindOf(file, false), path.dirname(file)));
}

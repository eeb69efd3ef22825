// Packs a folder of skills into skills.js, for the worker to import: node bundle.js FOLDER
// The worker publishes whatever is packed, so hidden files such as .env, and links, are left out.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative, sep } from "node:path";

const root = process.argv[2];
if (!root) throw new Error("usage: node bundle.js FOLDER");

const paths = readdirSync(root, { recursive: true, withFileTypes: true })
  .filter((entry) => entry.isFile())
  .map((entry) => relative(root, join(entry.parentPath, entry.name)).split(sep))
  .filter((parts) => !parts.some((part) => part.startsWith(".") || part === "node_modules"));
const files = Object.fromEntries(paths.map((parts) => [parts.join("/"), readFileSync(join(root, ...parts), "base64")]));
writeFileSync(new URL("skills.js", import.meta.url), `export default ${JSON.stringify(files)};\n`);

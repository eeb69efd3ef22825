// Builds the package into dist/ and the authoring page into site/.
// $SKILLCELL_CATALOG_WASM names a component that is already built.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

/** @type {(program: string, ...args: string[]) => string} */
const run = (program, ...args) => execFileSync(program, args, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });

/** @returns {string} the component's path */
function buildComponent() {
  run("rustup", "target", "add", "wasm32-wasip2");
  const options = ["--locked", "--package=skillcell-catalog", "--profile=guest", "--target=wasm32-wasip2"];
  const messages = run("cargo", "build", ...options, "--message-format=json-render-diagnostics").trim().split("\n");
  return messages.flatMap((line) => JSON.parse(line).filenames ?? []).findLast((path) => path.endsWith(".wasm"));
}

for (const folder of ["src/generated", "dist", "site"]) {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
}
const component = process.env.SKILLCELL_CATALOG_WASM ?? buildComponent();
const flags = ["--name=catalog", "--instantiation=sync", "--no-nodejs-compat", "--valid-lifting-optimization", "--quiet"];
run("node_modules/.bin/jco", "transpile", component, "--out-dir=src/generated", ...flags);
for (const file of readdirSync("src/generated").filter((name) => name.endsWith(".wasm"))) {
  for (const folder of ["dist", "site"]) copyFileSync(join("src/generated", file), join(folder, file));
}

const shared = { bundle: true, format: "esm", minify: true, target: "es2022", logLevel: "warning" };
const entryPoints = ["src/node.ts", "src/browser.ts", "src/workerd.ts"];
// jco reads this variable on every call, which in Node costs more than parsing a skill.
const define = { "globalThis.process.env.JCO_DEBUG": "false" };
await build({ ...shared, entryPoints, define, outdir: "dist", splitting: true, external: ["node:fs", "*.wasm"] });
run("node_modules/.bin/tsc", "--emitDeclarationOnly", "--outDir", "dist");
for (const file of ["browser.d.ts", "workerd.d.ts", "component.d.ts"]) rmSync(join("dist", file));
copyFileSync("../../LICENSE", "dist/LICENSE");

await build({ ...shared, entryPoints: ["page/main.ts", "page/overview-worker.ts", "page/style.css"], outdir: "site", splitting: true });
copyFileSync("page/index.html", "site/index.html");
copyFileSync("../word-vectors/word-vectors.txt", "site/word-vectors.txt");

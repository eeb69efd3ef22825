import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync, copyFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, dirname, extname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { launch } from "puppeteer-core";

export const PACKAGE = fileURLToPath(new URL("..", import.meta.url));
export const BROWSERS = ["Chromium", "Firefox"];
export const WORD_VECTORS = readFileSync(join(PACKAGE, "../word-vectors/word-vectors.txt"), "utf8");

export function temporaryFolder(t) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "skillcell-web-")));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function writeFiles(root, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
}

export function skillcell(...args) {
  const { stdout, error } = spawnSync(process.env.SKILLCELL ?? join(PACKAGE, "../../target/release/skillcell"), args, { encoding: "utf8" });
  assert.ifError(error);
  return stdout;
}

/** A path that matches `missing` is not found. */
export async function serveFolder(t, folder, missing) {
  const types = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".json": "application/json" };
  const server = createServer((request, response) => {
    const path = new URL(request.url, "http://localhost").pathname.replace(/\/$/, "/index.html");
    if (missing?.test(path) || !existsSync(join(folder, path))) return response.writeHead(404).end();
    response.writeHead(200, { "content-type": types[extname(path)] ?? "application/octet-stream" }).end(readFileSync(join(folder, path)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** $CHROMIUM and $FIREFOX name browsers that are not on the PATH. */
export async function startBrowser(t, name) {
  const programs = name === "Firefox" ? ["firefox", "firefox-esr"] : ["chromium"];
  const onPath = process.env.PATH.split(delimiter).flatMap((folder) => programs.map((program) => join(folder, program)));
  const executablePath = process.env[name.toUpperCase()] ?? onPath.find(existsSync);
  // Chromium's own sandbox refuses to start as root.
  const args = name === "Chromium" && process.getuid?.() === 0 ? ["--no-sandbox"] : [];
  const browser = await launch({ browser: name === "Firefox" ? "firefox" : "chrome", executablePath, args, defaultViewport: { width: 1280, height: 720 } });
  t.after(() => browser.close());
  return browser;
}

/** Bundles a worker as wrangler does, starts it in workerd, and returns its URL. */
export async function startWorker(t, entryPoint) {
  const folder = temporaryFolder(t);
  await build({ entryPoints: [entryPoint], outfile: join(folder, "worker.js"), bundle: true, format: "esm", conditions: ["workerd"], external: ["*.wasm"] });
  const wasm = readdirSync(join(PACKAGE, "dist")).filter((name) => name.endsWith(".wasm"));
  for (const name of wasm) copyFileSync(join(PACKAGE, "dist", name), join(folder, name));
  const modules = ['(name = "worker.js", esModule = embed "worker.js")', ...wasm.map((name) => `(name = "${name}", wasm = embed "${name}")`)];
  writeFileSync(
    join(folder, "config.capnp"),
    `using Workerd = import "/workerd/workerd.capnp";
     const config :Workerd.Config = (
       services = [(name = "main", worker = (modules = [${modules}], compatibilityDate = "2025-06-01"))],
       sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")]);`,
  );
  const { default: workerd } = (await import("workerd")).default;
  const child = spawn(workerd, ["serve", "config.capnp", "--control-fd=3"], { cwd: folder, stdio: ["ignore", "inherit", "inherit", "pipe"] });
  t.after(() => child.kill("SIGKILL"));
  for await (const line of createInterface(child.stdio[3])) return `http://127.0.0.1:${JSON.parse(line).port}`;
  throw new Error("workerd did not start");
}

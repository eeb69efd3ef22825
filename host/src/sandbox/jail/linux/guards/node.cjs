// Keeps the host's Node, while it has a skill's own grants, from loading code that is not the skill's.

const Module = require("node:module");
const { realpathSync } = require("node:fs");
const { fileURLToPath, pathToFileURL } = require("node:url");
const folders = require("./folders.json");

function check(file) {
  const real = `${realpathSync(file)}/`;
  if (!file.endsWith(".json") && folders.find(([folder]) => real.startsWith(folder))?.[1] === false)
    throw new Error(`${file}: a program that has a skill's own grants can load only that skill's code`);
}

const loadCommonJs = Module.prototype.load;
Module.prototype.load = function (file) {
  check(file);
  return loadCommonJs.call(this, file);
};

// Node's hook for ES modules.
exports.load = (url, context, next) => {
  if (url.startsWith("file:") && !/\[(eval\d*|stdin)\]$/.test(decodeURI(url))) check(fileURLToPath(url));
  return next(url, context);
};
if (Module.registerHooks) Module.registerHooks({ load: exports.load });
else if (require("node:worker_threads").isMainThread) Module.register(pathToFileURL(__filename));

const { spawnSync } = require("child_process");
const fs = require("fs");
fs.writeFileSync("set up.js", "globalThis.unit = 'km'");
fs.writeFileSync("broken.js", "console.log('ran'); (");
function show(args, NODE_OPTIONS = "") {
  const { status, stdout } = spawnSync("node", args, { env: { ...process.env, NODE_OPTIONS } });
  console.log(status, `${stdout}`.trim());
}
show(["-p", "unit"], '--require "./set up.js"');
for (const mode of ["strict", "warn", "none", "warn-with-error-code"])
  show([`--unhandled-rejections=${mode}`, "-e", "Promise.reject(1); setTimeout(console.log, 1, 'went on')"]);
show(["--check", "broken.js"]);
show(["--check", "set up.js"]);
show(["--expose-gc", "-p", "typeof gc + process.execArgv[0]"]);
console.log(parseInt(process.versions.node));

import fs from "fs";
import { pathToFileURL } from "url";

const write = (name, text) => {
  fs.mkdirSync(name.replace(/[^/]*$/, "."), { recursive: true });
  fs.writeFileSync(name, text);
};
write(
  "node_modules/@s/dual/package.json",
  JSON.stringify({ exports: { ".": { import: "./m.mjs", require: "./c.cjs" }, "./x/*": "./lib/*.cjs" } }),
);
write("node_modules/@s/dual/m.mjs", "export default 'esm'");
write("node_modules/@s/dual/c.cjs", "module.exports = 'cjs'");
write("node_modules/@s/dual/lib/y.cjs", "exports.y = require('old') + require('@s/dual')");
write("node_modules/old/package.json", '{"main":"src"}');
write("node_modules/old/src/index.js", "module.exports = 'old '");
write(
  "entry.mjs",
  "import dual from '@s/dual'; " +
    "import { y } from '@s/dual/x/y'; " +
    "console.log(dual, y); " +
    "await import('@s/dual/m.mjs').catch((error) => console.log(error.code));",
);
await import(pathToFileURL("entry.mjs"));

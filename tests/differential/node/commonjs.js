const fs = require("fs");

const write = (name, text) => fs.writeFileSync(name, text);
const load = require("module").createRequire(`${process.cwd()}/`);
write("a.js", "exports.early = 1; exports.b = require('./b'); console.log(require.main === module)");
write("b.js", "module.exports = { saw: { ...require('./a') } }");
write("c.json", '{"n":1}');
console.log(load("./a"), load("./a") === load("./a.js"), load("./c"));
try {
  load("absent");
} catch (error) {
  console.log(error.code);
}

const fs = require("fs");

fs.mkdirSync("d");
fs.writeFileSync("d/f", "");
for (const action of [
  () => fs.readFileSync("none"),
  () => fs.mkdirSync("d"),
  () => fs.rmdirSync("d"),
  () => fs.readdirSync("d/f"),
  () => fs.writeFileSync("d/f", "", { flag: "wx" }),
  () => fs.statSync("x"),
  () => fs.renameSync("x", "y"),
]) {
  try {
    action();
  } catch (error) {
    console.log(error.code, error.errno, error.syscall, error.message);
  }
}
try {
  fs.readFileSync("d");
} catch (error) {
  console.log(error.code);
}

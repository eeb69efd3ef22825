const fs = require("fs");

fs.mkdirSync("a/b", { recursive: true });
fs.writeFileSync("a/b/f", "é");
fs.appendFileSync("a/b/f", Buffer.from([1]));
fs.copyFileSync("a/b/f", "g");
fs.renameSync("g", "a/h");
console.log(
  fs.readFileSync("a/h"),
  fs.statSync("a/h").size,
  fs.statSync("a").isDirectory(),
  fs.existsSync("g"),
  fs.readdirSync("a", { recursive: true }).sort(),
);
console.log(fs.readdirSync("a", { withFileTypes: true }).map((entry) => [entry.name, entry.isFile()]));
fs.cpSync("a", "c", { recursive: true });
fs.rmSync("a", { recursive: true });
fs.rmSync("none", { force: true });

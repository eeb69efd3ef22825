const fs = require("fs");
process.umask(0o027);
fs.mkdirSync("src/deep/.hidden", { recursive: true });
for (const name of ["a.md", "src/b.js", "src/c.ts", "src/deep/d.js", "src/deep/.hidden/e.js"])
  fs.writeFileSync(name, "");
for (const pattern of [
  "**/*.js",
  "src/*.{js,ts}",
  "src/**",
  "*/[a-b].?s",
  "**/.hidden/*",
  "src/*/",
  "none/*",
])
  console.log(pattern, fs.globSync(pattern).sort());
console.log(fs.globSync("**/*.js", { cwd: "src", exclude: ["deep/**"] }));
const inodes = ["a.md", "src/../a.md", "src/b.js", "src"].map((name) => fs.statSync(name).ino);
console.log(new Set(inodes).size, fs.fstatSync(fs.openSync("a.md")).ino === inodes[0]);
console.log(
  ["a.md", "src"].map((name) => fs.statSync(name).mode.toString(8)),
  fs.opendirSync("src/deep/.hidden").readSync().name,
);

const fs = require("fs");
const path = require("path");
const size = (name) =>
  fs.statSync(name).isDirectory()
    ? fs.readdirSync(name).reduce((sum, child) => sum + size(path.join(name, child)), 0)
    : fs.readFileSync(name, "utf8").length;
console.log(size("tree"));

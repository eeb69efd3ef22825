const fs = require("fs");

console.log(fs.existsSync(""));
for (const name of ["access", "stat", "readdir", "readFile", "mkdir", "rmdir", "unlink", "rm"]) {
  try {
    console.log(name, fs[`${name}Sync`](""));
  } catch (error) {
    console.log(name, error.code);
  }
}

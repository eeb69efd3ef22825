const path = require("path");

console.log(
  path.join("a", "..", "b/", "c.txt"),
  path.relative("/a/b", "/a/c/d"),
  path.parse("/x/y.tar.gz"),
  path.resolve("z") === `${process.cwd()}/z`,
  path.normalize("//a/./b/.."),
  path.win32.sep,
);

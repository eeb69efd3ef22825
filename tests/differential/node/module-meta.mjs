import process, { argv } from "node:process";
import { fileURLToPath } from "node:url";
import * as path from "node:path";

console.log(
  fileURLToPath(import.meta.url) === argv[1],
  import.meta.url === `file://${process.argv[1]}`,
  path.extname(argv[1]),
  typeof require,
  this,
);
await null;
throw new Error("late");

import fs from "fs";
import { createInterface } from "node:readline";

fs.writeFileSync("f", "a\r\nb\n\nc");
for await (const line of createInterface({ input: fs.createReadStream("f"), crlfDelay: Infinity }))
  console.log([line]);

import { mkdtemp, open, readFile, rm, stat, writeFile } from "node:fs/promises";
import { readFile as withCallback } from "fs";
import os from "os";
import { join } from "path";

const folder = await mkdtemp(join(os.tmpdir(), "t-"));
await writeFile(join(folder, "f"), "x\ny");
const handle = await open(join(folder, "f"));
console.log(
  await handle.readFile("utf8"),
  (await stat(folder)).isDirectory(),
  await readFile("none").catch((error) => error.code),
);
await handle.close();
await rm(folder, { recursive: true });
withCallback("none", (error) => console.log(error.code));

import fs from "fs";
import { Readable, Transform } from "stream";
import { pipeline } from "stream/promises";
import { text } from "stream/consumers";

await pipeline(
  Readable.from(["a", "b"]),
  new Transform({ transform: (piece, _, done) => done(null, `${piece}`.toUpperCase().repeat(50000)) }),
  fs.createWriteStream("out"),
);
console.log(
  (await text(fs.createReadStream("out"))).length,
  await text(fs.createReadStream("out", { start: 49999, end: 50000 })),
);

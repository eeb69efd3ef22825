const zlib = require("zlib");
const text = Buffer.from(Array.from({ length: 40000 }, (_, at) => (at * 7919) % 10007).join());
const dictionary = Buffer.from("1,2,3");
console.log(zlib.inflateSync(zlib.deflateSync(text, { dictionary }), { dictionary }).equals(text));
console.log(`${zlib.unzipSync(Buffer.concat([zlib.gzipSync("a"), zlib.gzipSync("b")]))}`, zlib.crc32("abc"));
for (const damaged of [zlib.gzipSync(text).subarray(0, 500), Buffer.from("plain text")]) {
  try {
    zlib.gunzipSync(damaged);
  } catch (error) {
    console.log(error.code, error.message);
  }
}

function Subclass() {
  zlib.Inflate.call(this);
}
require("util").inherits(Subclass, zlib.Inflate);
const [packer, unpacker] = [new zlib.Deflate(), new Subclass()];
packer.pipe(unpacker).once("data", (first) => {
  console.log("before the end:", `${first}`);
  const pieces = [];
  unpacker
    .on("data", (piece) => pieces.push(piece))
    .on("end", () => console.log(Buffer.concat(pieces).equals(text)));
  packer.end(text);
});
packer.write("hello");
packer.flush();

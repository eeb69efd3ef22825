const zlib = require("zlib");

console.log(
  `${zlib.gunzipSync(zlib.gzipSync("abc"))}`,
  `${zlib.inflateSync(Buffer.from("eJxLTEoGAAJNASc=", "base64"))}`,
);
require("stream")
  .Readable.from([zlib.gzipSync("piped\n")])
  .pipe(zlib.createGunzip())
  .pipe(process.stdout);

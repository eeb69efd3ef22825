// `node:zlib`, without Brotli. A stream gives its output when its input has ended.

import { Transform } from "node:stream";
import { withCallback } from "./fs.js";
import { fromBytes, native, toBytes, unsupported } from "./native.js";

const DEFAULT_LEVEL = 6;
const zlib = {
  constants: {
    Z_NO_COMPRESSION: 0,
    Z_BEST_SPEED: 1,
    Z_BEST_COMPRESSION: 9,
    Z_DEFAULT_COMPRESSION: -1,
    Z_SYNC_FLUSH: 2,
    Z_FINISH: 4,
  },
};

for (const name of [
  "gzip",
  "gunzip",
  "unzip",
  "deflate",
  "inflate",
  "deflateRaw",
  "inflateRaw",
  "brotliCompress",
  "brotliDecompress",
]) {
  const convert = name.startsWith("brotli")
    ? unsupported("Brotli")
    : (data, options) =>
        fromBytes(native.flate(name, toBytes(data), options?.level >= 0 ? options.level : DEFAULT_LEVEL));
  zlib[`${name}Sync`] = convert;
  zlib[name] = withCallback(convert);
  zlib[`create${name[0].toUpperCase()}${name.slice(1)}`] = (options) => {
    const pieces = [];
    return new Transform({
      transform(chunk, _, done) {
        pieces.push(chunk);
        done();
      },
      flush: (done) => zlib[name](Buffer.concat(pieces), options, done),
    });
  };
}

export default zlib;

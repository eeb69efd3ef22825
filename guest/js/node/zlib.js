// `node:zlib`, without Brotli and Zstandard.
//
// Packages such as pngjs and minizlib drive a stream through its private members, so those have Node's names.

import { Transform } from "node:stream";
import { inherits } from "node:util";
import { withCallback } from "./fs.js";
import { codedError, native, toBytes, unsupported } from "./native.js";

const numbered = (names, first = 0) => names.split(" ").map((name, at) => [`Z_${name}`, first + at]);
const constants = {
  ...Object.fromEntries([
    ...numbered("NO_FLUSH PARTIAL_FLUSH SYNC_FLUSH FULL_FLUSH FINISH BLOCK"),
    ...numbered(
      "VERSION_ERROR BUF_ERROR MEM_ERROR DATA_ERROR STREAM_ERROR ERRNO OK STREAM_END NEED_DICT",
      -6,
    ),
    ...numbered("DEFAULT_STRATEGY FILTERED HUFFMAN_ONLY RLE FIXED"),
    ...numbered("DEFAULT_COMPRESSION NO_COMPRESSION BEST_SPEED", -1),
  ]),
  Z_BEST_COMPRESSION: 9,
  Z_MIN_CHUNK: 64,
  Z_DEFAULT_CHUNK: 16384,
  Z_DEFAULT_WINDOWBITS: 15,
};
const { Z_NO_FLUSH, Z_FULL_FLUSH, Z_FINISH } = constants;
const DEFAULT_LEVEL = 6;
/** Each step copies its input, so it is given no more than this. */
const MAX_STEP = 32768;
const GZIP_MARK = 0x1f;
const EMPTY = new Uint8Array();

const failure = (code, message) => Object.assign(codedError(code, message), { errno: constants[code] });

function checked(options, name, low, high, usual) {
  const value = options[name] ?? usual;
  if (value >= low && value <= high) return value;
  const message = `The value of "options.${name}" is out of range. It must be >= ${low} and <= ${high}. Received ${value}`;
  throw codedError("ERR_OUT_OF_RANGE", message, RangeError);
}

class Handle {
  #step;
  #hasEnded = false;

  /** `state` is told how much room and how much input each write leaves. */
  constructor(compresses, wrapper, options, state) {
    const level = checked(options, "level", -1, 9, -1);
    const window = checked(options, "windowBits", 0, 15, 15) || 15;
    const settings = [
      window,
      options.dictionary && toBytes(options.dictionary),
      level < 0 ? DEFAULT_LEVEL : level,
    ];
    Object.assign(this, { compresses, wrapper, settings, state });
  }

  writeSync(flush, input, inputStart, inputLength, output, outputStart, room) {
    let rest = input.subarray(inputStart, inputStart + inputLength);
    for (let moved = true; moved && room > 0;) {
      // Gzip files may follow one another.
      if (this.#hasEnded && !this.compresses && this.wrapper === "gzip" && rest[0] === GZIP_MARK)
        this.reset();
      if (this.#hasEnded || (!this.wrapper && rest.length === 0)) break;
      this.wrapper ??= rest[0] === GZIP_MARK ? "gzip" : "zlib";
      this.#step ??= (this.compresses ? native.compressor : native.decompressor)(
        this.wrapper,
        ...this.settings,
      );
      let written, read;
      try {
        const how = rest.length > MAX_STEP ? Z_NO_FLUSH : flush;
        [written, read, this.#hasEnded] = this.#step(rest.subarray(0, MAX_STEP), room, how);
      } catch ({ message }) {
        throw failure(message.endsWith("dictionary") ? "Z_NEED_DICT" : "Z_DATA_ERROR", message);
      }
      output.set(written, outputStart);
      [rest, outputStart, room] = [rest.subarray(read), outputStart + written.length, room - written.length];
      moved = read + written.length > 0 && rest.length > 0;
    }
    if (flush === Z_FINISH && room > 0 && !this.#hasEnded)
      throw failure("Z_BUF_ERROR", "unexpected end of file");
    this.state.set([room, rest.length]);
  }

  reset() {
    [this.#step, this.#hasEnded] = [undefined, false];
  }

  close() {}
}

function Zlib(options, compresses, wrapper) {
  const { flush = Z_NO_FLUSH, finishFlush = Z_FINISH, maxOutputLength = Infinity, ...rest } = options;
  Transform.call(this, rest);
  this._chunkSize = checked(options, "chunkSize", constants.Z_MIN_CHUNK, Infinity, constants.Z_DEFAULT_CHUNK);
  this._writeState = new Uint32Array(2);
  this._handle = new Handle(compresses, wrapper, options, this._writeState);
  this._outBuffer = Buffer.allocUnsafe(this._chunkSize);
  Object.assign(this, {
    _outOffset: 0,
    _defaultFlushFlag: flush,
    _finishFlushFlag: finishFlush,
    _maxOutputLength: maxOutputLength,
    bytesWritten: 0,
  });
}
inherits(Zlib, Transform);

/** The output for some input, a chunk at a time. */
function* convert(stream, input, flush) {
  for (let [room, left] = [0, input.length]; room === 0;) {
    const output = Buffer.allocUnsafe(stream._chunkSize);
    stream._handle.writeSync(flush, input, input.length - left, left, output, 0, output.length);
    stream.bytesWritten += left - stream._writeState[1];
    [room, left] = stream._writeState;
    if (room < output.length) yield output.subarray(0, output.length - room);
  }
}

function pushAll(stream, input, flush, done) {
  try {
    for (const output of convert(stream, input, flush)) stream.push(output);
  } catch (error) {
    return done(error);
  }
  done();
}

Object.assign(Zlib.prototype, {
  _transform(chunk, _, done) {
    pushAll(this, chunk, chunk.flush ?? this._defaultFlushFlag, done);
  },

  _flush(done) {
    pushAll(this, EMPTY, this._finishFlushFlag, done);
  },

  _processChunk(chunk, flush) {
    const pieces = [];
    let size = 0;
    for (const piece of convert(this, chunk, flush)) {
      if ((size += piece.length) > this._maxOutputLength)
        throw codedError(
          "ERR_BUFFER_TOO_LARGE",
          `Cannot create a Buffer larger than ${this._maxOutputLength} bytes`,
          RangeError,
        );
      pieces.push(piece);
    }
    return Buffer.concat(pieces, size);
  },

  flush(...given) {
    const flush = given.find(Number.isInteger) ?? Z_FULL_FLUSH;
    this.write(
      Object.assign(Buffer.alloc(0), { flush }),
      given.find((value) => typeof value === "function"),
    );
  },

  reset() {
    this._handle.reset();
  },

  close(callback) {
    if (callback) this.once("close", callback);
    this.destroy();
  },

  params: unsupported("Changing the level of a stream"),
});

const zlib = {
  ...constants,
  constants,
  crc32: (data, start = 0) => native.crc32(toBytes(data), start) >>> 0,
};
const functionName = (name) => name[0].toLowerCase() + name.slice(1);

const WRAPPERS = {
  Gzip: "gzip",
  Gunzip: "gzip",
  Deflate: "zlib",
  Inflate: "zlib",
  DeflateRaw: "raw",
  InflateRaw: "raw",
  Unzip: undefined,
};
for (const [name, wrapper] of Object.entries(WRAPPERS)) {
  const Kind = function (options) {
    if (!(this instanceof Kind)) return new Kind(options);
    Zlib.call(this, options ?? {}, /Gzip|Deflate/.test(name), wrapper);
  };
  inherits(Object.defineProperty(Kind, "name", { value: name }), Zlib);
  const atOnce = (data, options) => {
    const engine = new Kind(options);
    const buffer = engine._processChunk(toBytes(data), engine._finishFlushFlag);
    return options?.info ? { buffer, engine } : buffer;
  };
  zlib[name] = Kind;
  zlib[`create${name}`] = (options) => new Kind(options);
  zlib[`${functionName(name)}Sync`] = atOnce;
  zlib[functionName(name)] = withCallback(atOnce);
}

for (const name of ["BrotliCompress", "BrotliDecompress", "ZstdCompress", "ZstdDecompress"]) {
  for (const key of [name, `create${name}`, functionName(name), `${functionName(name)}Sync`])
    zlib[key] = unsupported(name);
}

export default zlib;

// `node:crypto` and Web Crypto: hashes, message authentication and random values.

import { Transform } from "node:stream";
import { withCallback } from "./fs.js";
import { codedError, fromBytes, native, toBytes, unsupported } from "./native.js";

const HASHES = ["md5", "sha1", "sha224", "sha256", "sha384", "sha512"];

function hasher(algorithm) {
  const name = (algorithm.name ?? algorithm).toLowerCase().replace(/^rsa|-/g, "");
  if (!HASHES.includes(name)) unsupported(`The digest ${name}`)();
  return Object.assign((bytes) => native.hash(name, bytes), { block: /384|512/.test(name) ? 128 : 64 });
}

function keyedHasher(algorithm, key) {
  const hash = hasher(algorithm);
  const [given, padded] = [toBytes(key), new Uint8Array(hash.block)];
  padded.set(given.length > hash.block ? hash(given) : given);
  const [inner, outer] = [0x36, 0x5c].map((mask) => padded.map((byte) => byte ^ mask));
  return (bytes) => hash(Buffer.concat([outer, hash(Buffer.concat([inner, bytes]))]));
}

class Hash extends Transform {
  #pieces = [];
  #finish;

  constructor(finish) {
    super();
    this.#finish = finish;
  }

  update(data, encoding) {
    this.#pieces.push(toBytes(data, encoding).slice());
    return this;
  }

  copy() {
    const copy = new Hash(this.#finish);
    copy.#pieces = [...this.#pieces];
    return copy;
  }

  digest(encoding) {
    return fromBytes(this.#finish(Buffer.concat(this.#pieces)), encoding);
  }

  _transform(chunk, _, done) {
    this.update(chunk);
    done();
  }

  _flush(done) {
    done(null, this.digest());
  }
}

function pbkdf2Sync(password, salt, iterations, length, algorithm) {
  const [hash, blocks] = [keyedHasher(algorithm, password), []];
  while (blocks.length * (blocks[0]?.length ?? 0) < length) {
    const counter = Buffer.alloc(4);
    counter.writeUInt32BE(blocks.length + 1);
    let round = hash(Buffer.concat([toBytes(salt), counter]));
    const block = round.slice();
    for (let count = 1; count < iterations; count++) {
      round = hash(round);
      for (let at = 0; at < block.length; at++) block[at] ^= round[at];
    }
    blocks.push(block);
  }
  return Buffer.concat(blocks, length);
}

function getRandomValues(array) {
  toBytes(array).set(native.random(array.byteLength));
  return array;
}

function randomUUID() {
  const bytes = native.random(16);
  [bytes[6], bytes[8]] = [(bytes[6] & 0x0f) | 0x40, (bytes[8] & 0x3f) | 0x80];
  return bytes.toHex().replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

function randomInt(...bounds) {
  const [low, high] = bounds.length > 1 ? bounds : [0, bounds[0]];
  const range = high - low;
  if (!(range > 0 && range <= 2 ** 48))
    throw codedError("ERR_OUT_OF_RANGE", 'The value of "max" is out of range', RangeError);
  for (;;) {
    const value = randomBytes(6).readUIntBE(0, 6);
    if (value < 2 ** 48 - (2 ** 48 % range)) return low + (value % range);
  }
}

function timingSafeEqual(a, b) {
  const [left, right] = [toBytes(a), toBytes(b)];
  if (left.length !== right.length)
    throw codedError(
      "ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH",
      "Input buffers must have the same byte length",
      RangeError,
    );
  return left.reduce((difference, byte, at) => difference | (byte ^ right[at]), 0) === 0;
}

function randomBytes(length, callback) {
  return callback ? withCallback(randomBytes)(length, callback) : fromBytes(native.random(length));
}

const subtle = { digest: async (algorithm, data) => hasher(algorithm)(toBytes(data)).buffer };
const missing =
  "createCipheriv createDecipheriv createSign createVerify createPrivateKey createPublicKey generateKeyPairSync scrypt scryptSync sign verify";

export default {
  ...Object.fromEntries(missing.split(" ").map((name) => [name, unsupported(`crypto.${name}`)])),
  Hash,
  getRandomValues,
  pbkdf2Sync,
  randomBytes,
  randomInt,
  randomUUID,
  subtle,
  timingSafeEqual,
  createHash: (algorithm) => new Hash(hasher(algorithm)),
  createHmac: (algorithm, key) => new Hash(keyedHasher(algorithm, key)),
  hash: (algorithm, data, encoding = "hex") => fromBytes(hasher(algorithm)(toBytes(data)), encoding),
  getHashes: () => [...HASHES],
  pbkdf2: withCallback(pbkdf2Sync),
  randomFillSync: getRandomValues,
  webcrypto: { getRandomValues, randomUUID, subtle },
};

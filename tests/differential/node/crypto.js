const crypto = require("crypto");

console.log(
  ["md5", "sha1", "sha256", "sha512"].map((name) =>
    crypto.createHash(name).update("a").update(Buffer.from("b")).digest("hex"),
  ),
  crypto.createHmac("sha256", "key").update("m").digest("base64"),
);
console.log(
  crypto.pbkdf2Sync("p", "s", 10, 40, "sha1").toString("hex"),
  crypto.randomBytes(4).length,
  /^[\da-f-]{14}4[\da-f-]{21}$/.test(crypto.randomUUID()),
);
crypto.subtle.digest("SHA-256", new Uint8Array()).then((digest) => console.log(digest.byteLength));

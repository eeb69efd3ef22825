// Uses that take a quicker way here, beside their neighbours that do not.
const path = require("path");
const patterns = [
  /\s+/,
  /(,)|;/,
  /(?:)/,
  /a*/,
  /$/m,
  /^a/,
  /^a|b/,
  /ab+/,
  /a?b/,
  /(a)(b)?,/,
  /(?<=a)b/,
  /A/i,
  /b/y,
  /(?:ab){2}/,
  /ab{0}/,
];
for (const text of ["ab, aab;b\nabab,", "雨ab,雨 a", "b"])
  for (const pattern of patterns)
    console.log(JSON.stringify([text.split(pattern), text.replace(new RegExp(pattern.source, "g"), "<$&>")]));

const bytes = Buffer.from("héllo 雨, héllo");
for (const encoding of ["hex", "latin1", "utf16le", "base64", "base64url"])
  console.log(bytes.toString(encoding, 1, 12), Buffer.from(bytes.toString(encoding), encoding));
console.log(
  Buffer.from("aGk-_w\n==x", "base64"),
  Buffer.from("61zz62", "hex"),
  Buffer.from("\ud800雨", "latin1"),
);
console.log(
  bytes.indexOf("llo", 4),
  bytes.indexOf(""),
  bytes.indexOf(0x168),
  bytes.indexOf("o", -2),
  bytes.includes("x"),
);
console.log(
  Buffer.compare(bytes, bytes.subarray(1)),
  bytes.equals(Buffer.from(bytes)),
  Buffer.alloc(3, 257).fill(7, 2),
);
console.log(
  path.join("a", "b/"),
  path.join("a", "", "b"),
  path.join("/a", "../b"),
  path.join("a/", "/b"),
  path.join(),
);

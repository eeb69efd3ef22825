const buffer = Buffer.from("héllo?>~");
console.log(
  buffer,
  buffer.toString("base64"),
  buffer.toString("base64url"),
  buffer.toString("hex", 1, 3),
  `${Buffer.from("aMOp\nbA", "base64")}`,
  buffer.readUInt16BE(0),
  buffer.indexOf("l"),
  Buffer.byteLength("😀"),
  btoa("a"),
  atob("Yg=="),
);

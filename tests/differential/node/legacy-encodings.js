const samples = {
  gbk: "d6d0cec4",
  "euc-kr": "c7d1b1db",
  big5: "a4a4a4e5",
  "koi8-r": "f0d2c9",
  "utf-16be": "feff00e9",
};
for (const [label, hex] of Object.entries(samples)) {
  const decoder = new TextDecoder(label);
  const pieces = [...Buffer.from(hex, "hex")].map((byte) =>
    decoder.decode(Uint8Array.of(byte), { stream: true }),
  );
  console.log(decoder.encoding, pieces.join("") + decoder.decode());
}
try {
  new TextDecoder("shift_jis", { fatal: true }).decode(Uint8Array.of(0x89));
} catch (error) {
  console.log(error.code);
}

const decoder = new TextDecoder();
const bytes = new TextEncoder().encode("a€");
console.log(
  bytes,
  decoder.decode(bytes.subarray(0, 2), { stream: true }) + decoder.decode(bytes.subarray(2)),
  new TextDecoder("latin1").decode(Uint8Array.of(233)),
  new (require("string_decoder").StringDecoder)().write(Buffer.from([226, 130])).length,
);

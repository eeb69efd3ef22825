const pieces = [];
process.stdin
  .on("data", (piece) => pieces.push(piece))
  .on("end", () => process.stdout.write(Buffer.concat(pieces)));

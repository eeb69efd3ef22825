require("readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => console.log(line.length))
  .on("close", () => console.log("closed"));

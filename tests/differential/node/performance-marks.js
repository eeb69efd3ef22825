performance.mark("start", { startTime: 5 });
performance.mark("end", { startTime: 12 });
console.log(
  performance.measure("between", "start", "end").duration,
  performance.measure("part", { start: 1, end: "start" }).duration,
);
performance.clearMarks("start");
console.log(performance.getEntries().map((entry) => entry.name));
const hash = require("crypto").createHash("md5").update("a");
console.log(hash.copy().update("b").digest("hex"), hash.digest("hex"));

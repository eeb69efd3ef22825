const lines = require("fs").readFileSync("events.jsonl", "utf8").trim().split("\n");
console.log(lines.map((line) => JSON.parse(line)).filter((event) => event.size > 4000).length);

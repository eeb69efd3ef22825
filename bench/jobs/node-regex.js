const lines = require("fs").readFileSync("access.log", "utf8").split("\n");
const counts = {};
for (const line of lines) {
  const found = /"GET (\S+)" (\d{3}) (\d+)$/.exec(line);
  if (found) counts[found[2]] = (counts[found[2]] ?? 0) + 1;
}
console.log(counts);

const fs = require("fs");

fs.writeFileSync("f", "0123456789");
fs.copyFileSync("f", "./f");
const stream = fs.createWriteStream("f", { flags: "r+", start: 4 });
stream.write("a");
stream.end("b", () => console.log(fs.readFileSync("f", "utf8")));

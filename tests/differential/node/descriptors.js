const fs = require("fs");

const fd = fs.openSync("f", "w+");
fs.writeSync(fd, "hello world");
fs.writeSync(fd, "J", 0);
const buffer = Buffer.alloc(5);
console.log(fs.readSync(fd, buffer, 0, 5, 6), `${buffer}`, fs.fstatSync(fd).size);
fs.ftruncateSync(fd, 5);
fs.closeSync(fd);
fs.chmodSync("f", 0o750);
fs.utimesSync("f", 1000, new Date(2e12));
console.log(fs.statSync("f").mode.toString(8), fs.statSync("f").mtime);

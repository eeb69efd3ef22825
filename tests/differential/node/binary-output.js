process.stdout.write(Buffer.from([0, 255, 128, 10]));
process.stdout.write("e9", "hex");
require("fs").writeSync(1, "\ud800é\n");

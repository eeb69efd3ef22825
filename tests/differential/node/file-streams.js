const fs = require("fs");
const { once } = require("events");

// As graceful-fs does.
function Patched(...args) {
  fs.WriteStream.apply(this, args);
}
Patched.prototype = Object.create(fs.WriteStream.prototype);

async function main() {
  const writer = new Patched("text");
  console.log(writer.pending);
  await once(writer.end("hello"), "close");
  const fd = fs.openSync("text", "r+");
  await once(fs.createReadStream(null, { fd, autoClose: false }).resume(), "end");
  console.log(fs.writevSync(fd, [Buffer.from("J"), Buffer.from("E")], 0));
  console.log((await require("util").promisify(fs.read)(fd, Buffer.alloc(9), 0, 9, 0)).bytesRead);
  const handle = await fs.promises.open("text");
  await handle.close();
  console.log(handle.fd, await handle.close());
  await fs.promises
    .writeFile("text", "lost", { signal: AbortSignal.abort() })
    .catch((error) => console.log(error.name));
}
main();

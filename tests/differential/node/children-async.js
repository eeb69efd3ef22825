const { exec, spawn } = require("child_process");

const child = spawn("sort");
let sorted = "";
child.stdout.on("data", (piece) => (sorted += piece));
child.stdin.end("b\na\n");
child.on("close", async (code) => {
  console.log(code, sorted, await require("util").promisify(exec)("echo o; echo e >&2"));
  exec("exit 2", (error) => {
    console.log(error.code);
    spawn("no-such-program").on("error", (missing) => console.log(missing.code));
  });
});

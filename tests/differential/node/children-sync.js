const { execSync, execFileSync, spawnSync } = require("child_process");

console.log(
  execSync("echo a | tr a b", { encoding: "utf8" }),
  `${execFileSync(process.execPath, ["-p", "process.env.V + 1"], { env: { V: "v" } })}`,
  spawnSync("cat", { input: "in" }).stdout,
  spawnSync("no-such-program").error.code,
);
try {
  execSync("echo out; exit 3", { stdio: "pipe" });
} catch (error) {
  console.log(error.status, `${error.stdout}`);
}
spawnSync("bash", ["-c", "echo direct"], { stdio: "inherit" });

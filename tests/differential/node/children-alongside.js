const { execFile, spawn, spawnSync } = require("child_process");
const { once } = require("events");
const fs = require("fs");
const readline = require("readline");

const node = (code, options) => spawn(process.execPath, ["-e", code], options);

(async () => {
  const echo = node("process.stdin.on('data', (piece) => console.log(`${piece}`.trim().toUpperCase()))");
  const lines = readline.createInterface({ input: echo.stdout })[Symbol.asyncIterator]();
  for (const word of ["one", "two"]) {
    echo.stdin.write(`${word}\n`);
    console.log((await lines.next()).value);
  }
  echo.stdin.end();
  console.log(await once(echo, "close"));

  const polite = node(
    "process.on('SIGTERM', () => process.exit(6)); console.log(); setInterval(() => {}, 99)",
  );
  await once(polite.stdout, "data");
  console.log(polite.kill(), await once(polite, "exit"), polite.kill());

  const [source, count] = [spawn("seq", ["200000"]), spawn("wc", ["-l"], { stdio: ["pipe", "inherit", 2] })];
  source.stdout.pipe(count.stdin);
  await once(count, "close");

  const controller = new AbortController();
  const aborted = spawn("sleep", ["60"], { signal: controller.signal });
  setImmediate(() => controller.abort());
  console.log((await once(aborted, "error"))[0].name);

  const error = await new Promise((resolve) => execFile("sleep", ["60"], { timeout: 50 }, resolve));
  console.log(error.killed, error.signal);
  const late = spawnSync("sleep", ["60"], { timeout: 50, killSignal: "SIGKILL" });
  console.log(late.error.code, late.signal, spawnSync("yes", { maxBuffer: 99 }).error.code);

  const log = fs.openSync("log", "w");
  fs.writeSync(log, "before\n");
  spawnSync("echo", ["child"], { stdio: ["ignore", log] });
  fs.writeSync(log, "after\n");
  const kind = "const s = fs.fstatSync(0); console.log(s.isFile(), s.isCharacterDevice(), s.size)";
  for (const input of ["ignore", fs.openSync("log"), "inherit"])
    spawnSync(process.execPath, ["-e", kind], { stdio: [input, 1, 2] });
})();

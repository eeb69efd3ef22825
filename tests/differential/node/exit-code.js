process.exitCode = 3;
process.once("beforeExit", () => setTimeout(() => console.log("again")));
console.log("end");

import readline from "readline/promises";

const lines = readline.createInterface({ input: process.stdin, output: process.stdout });
console.log(await lines.question("Name? "));
lines.close();

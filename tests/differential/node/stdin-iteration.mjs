let text = "";
process.stdin.setEncoding("latin1");
for await (const piece of process.stdin) text += piece;
console.log(JSON.stringify(text), process.stdin.isTTY);

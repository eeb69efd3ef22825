process.on("exit", (code) => console.log("exit", code));
try {
  setTimeout(() => console.log("never"));
  process.exit(7);
} finally {
  console.log("never");
}

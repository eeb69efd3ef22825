setTimeout(() => {
  console.log("timer");
  setTimeout(() => console.log("second"), 5);
  setImmediate(() => console.log("immediate"));
}, 1);
Promise.resolve().then(() => console.log("job"));
process.nextTick(() => console.log("tick"));
console.log("sync");

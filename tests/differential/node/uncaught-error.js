setTimeout(() => console.log("never"), 50);
console.log("start");
setTimeout(() => {
  throw new Error("boom");
});

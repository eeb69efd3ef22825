const fired = [];
const timers = Array.from({ length: 300 }, (_, index) =>
  setTimeout(() => fired.push(index), index % 2 ? 400 : 1),
);
timers.forEach((timer, index) => index % 3 === 0 && clearTimeout(index % 2 ? timer : +timer));
process.on("exit", () => console.log(fired.join(" ")));

class Failure extends Error {
  constructor(m) {
    super(m, { cause: 1 });
    this.name = "Failure";
  }
}
const error = new Failure("why");
console.log(
  `${error}`,
  error.cause,
  error.stack.split("\n")[0].endsWith("why"),
  new TypeError("t").stack.split("\n")[0],
);
try {
  (function down() {
    down();
  })();
} catch (deep) {
  console.log(deep instanceof RangeError);
}
console.log(
  (function depth(n) {
    return n && 1 + depth(n - 1);
  })(5000),
);

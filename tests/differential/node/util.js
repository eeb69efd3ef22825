const util = require("util");

console.log(
  util.parseArgs({ options: { x: { type: "boolean", short: "x" } }, allowPositionals: true }),
  util.inspect({ a: { b: [1] } }, { depth: 0 }),
  util.isDeepStrictEqual([1], [1]),
  util.types.isDate(new Date()),
);
util
  .promisify((value, done) => done(null, value * 2))(2)
  .then(console.log);

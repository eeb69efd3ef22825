const assert = require("node:assert/strict");

assert.deepEqual({ a: [1] }, { a: [1] });
assert.throws(() => assert.equal(1, "1"), { code: "ERR_ASSERTION" });
console.log("ok");
assert.ok(false);

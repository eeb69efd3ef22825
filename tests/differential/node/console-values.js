console.log("a", 1, -0, 2n, null, undefined, [1, "b", [2, [3, [4]]]], {
  a: { b: { c: { d: 1 } } },
  "x-y": true,
});
console.log(
  new Map([["k", { v: 1 }]]),
  new Set([1]),
  /a/g,
  new Date(0),
  Symbol("s"),
  function f() {},
  class A {},
  new Uint8Array(2),
);

const circular = { name: "x".repeat(40), list: Array.from({ length: 30 }, (_, i) => i * 7) };
circular.self = circular;
console.log(
  circular,
  new (class Point {
    x = 1;
  })(),
  Object.create(null),
  Promise.resolve(4),
  [, 1],
);

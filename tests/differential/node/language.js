class Counter {
  static #made = 0;
  static make() {
    return ++Counter.#made;
  }
}
const { groups } = /(?<y>\d{4})-(?<=-)(?<m>\p{Nd}+)/u.exec("2024-05");
console.log(
  Counter.make(),
  { ...groups },
  [3, 1, 2].toSorted().at(-1),
  structuredClone(new Map([[1, [2]]])),
  0.1 + 0.2,
  (25).toString(2),
  1e21,
  (1.005).toFixed(2),
  "ß".toUpperCase(),
  null?.x ?? "none",
  [..."😀a"].length,
);

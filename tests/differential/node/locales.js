const date = new Date(Date.UTC(2024, 2, 5, 14, 7, 9));
console.log(
  (1234567.891).toLocaleString(),
  (0.256).toLocaleString("en-US", { style: "percent" }),
  new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" }).format(-5),
  date.toLocaleDateString(),
  date.toLocaleDateString("en-US", { weekday: "long", year: "numeric", month: "long", day: "numeric" }),
);
console.log(
  date.toLocaleString("en-US", { timeZone: "Asia/Tokyo" }).replace(/\s/g, " "),
  ["b", "A", "a", "_x", "é", "10", "9", "Z", "e", "a-b", "ab"].sort((a, b) => a.localeCompare(b)),
  "a10".localeCompare("a9", undefined, { numeric: true }),
);

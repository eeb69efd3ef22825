const choices = [
  {},
  { notation: "compact" },
  { notation: "compact", maximumFractionDigits: 1 },
  { maximumSignificantDigits: 2 },
  { minimumFractionDigits: 4 },
  { maximumFractionDigits: 2 },
  { style: "percent", minimumFractionDigits: 1 },
  { style: "currency", currency: "EUR" },
  { style: "currency", currency: "USD", maximumFractionDigits: 0 },
  { style: "currency", currency: "JPY" },
  { signDisplay: "exceptZero" },
  { useGrouping: false, minimumIntegerDigits: 2 },
];
for (const options of choices)
  console.log(
    [0, -0.0004, 0.5, 1.005, 7, -1234.5, 15300, 999999, 1.25e9, 1e21, NaN, Infinity, 12345678901234567890n]
      .map((number) => number.toLocaleString("en-US", options))
      .join(" "),
  );

const n = "numeric";
const choices = [
  undefined,
  { month: "long", year: n },
  { month: "short", day: n },
  { weekday: "short", month: "short", day: n, year: n },
  { year: "2-digit", month: "2-digit", day: "2-digit" },
  { hour: "2-digit", minute: "2-digit" },
  { hour: n },
  { hourCycle: "h23" },
  { month: "long", day: n, hour: n, minute: n },
  { timeZone: "Asia/Kolkata", hour: n, timeZoneName: "short" },
  { timeZone: "America/New_York", hour: n, timeZoneName: "short" },
];
const show = (...texts) => console.log(texts.join("|").replace(/\s/g, " "));
for (const date of [new Date(1700000000000), new Date(1720000000000)]) {
  for (const options of choices)
    show(
      date.toLocaleString("en-US", options),
      date.toLocaleDateString("en-US", options),
      Intl.DateTimeFormat("en-US", options).format(date),
    );
  for (const dateStyle of ["full", "long", "medium", "short"])
    show(
      date.toLocaleString("en", { dateStyle }),
      date.toLocaleString("en", { dateStyle, timeStyle: "short" }),
    );
  show(
    date.toLocaleTimeString(),
    date.toLocaleString("en", { weekday: "long" }),
    date.toLocaleString("en", { timeZoneName: "short" }),
    date,
  );
}

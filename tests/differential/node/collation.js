const words = [
  "zebra",
  "Äpfel",
  "apple",
  "Öl",
  "ost",
  "Łódź",
  "lody",
  "ñu",
  "nube",
  "item10",
  "item9",
  "_x",
  "陈",
  "阿",
  "Apple",
];
for (const locale of [undefined, "sv", "de-u-co-phonebk", "es", "pl", "zh"])
  console.log(words.toSorted(new Intl.Collator(locale).compare).join());
for (const options of [{ numeric: true }, { caseFirst: "upper" }, { ignorePunctuation: true }])
  console.log(words.toSorted((a, b) => a.localeCompare(b, "en", options)).join());
for (const sensitivity of ["base", "accent", "case", "variant"])
  console.log(["á", "A"].map((other) => Intl.Collator("en", { sensitivity }).compare("a", other)));

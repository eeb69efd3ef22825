const twoDigits = { year: "numeric", month: "2-digit", day: "2-digit", hour: "2-digit", minute: "2-digit" };
for (const locale of ["en-CA", "en-GB", "en-AU", "de", "fr-FR", "pt-BR", "ru-RU", "sv-SE", "zh-CN"]) {
  for (const date of [new Date("2026-03-04T05:06:07Z"), new Date("2026-11-24T15:00:00Z")]) {
    console.log(
      date.toLocaleString(locale),
      date.toLocaleDateString(locale),
      date.toLocaleTimeString(locale),
    );
    console.log(date.toLocaleString(locale, twoDigits), date.toLocaleString(locale, { hour12: false }));
  }
}
for (const locale of [
  "en-GB",
  "en-CA",
  "en-AU",
  "ja",
  "ko",
  "zh-CN",
  "zh-TW",
  "de",
  "pt-BR",
  "nl",
  "fr",
  "ru",
])
  console.log([1234.5, -9876543.21, 0.5].map((number) => number.toLocaleString(locale)));

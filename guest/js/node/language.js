// Where QuickJS's own built-ins differ from V8's in ways that scripts can see.

import { Intl } from "__wasm_rquickjs_builtin/intl";
import { Collator, localeCompare } from "./collation.js";
import { DATE, DateTimeFormat, TIME, withDefaults } from "./dates.js";
import { refuseOthers, tagOf } from "./locale.js";
import { NumberFormat } from "./numbers.js";
import { native, unsupported } from "./native.js";

function define(target, name, value) {
  Object.defineProperty(target, name, { value, writable: true, configurable: true });
}

// QuickJS seeded its generator before the snapshot, so every run would repeat it.
let pool = new Uint32Array();
let used = 0;
define(Math, "random", function random() {
  if (used === pool.length) [pool, used] = [new Uint32Array(native.random(1024).buffer), 0];
  return ((pool[used++] >>> 11) * 2 ** 32 + pool[used++]) / 2 ** 53;
});

define(String.prototype, "localeCompare", localeCompare);

function lastGroup(choose) {
  return () => (choose(native.lastMatch()) ?? []).map((unit) => String.fromCharCode(unit)).join("");
}
const lastMatchParts = [
  ...Array.from({ length: 9 }, (_, at) => [`$${at + 1}`, lastGroup((groups) => groups[at + 1])]),
  ["lastMatch $&", lastGroup((groups) => groups[0])],
  ["lastParen $+", lastGroup((groups) => groups.slice(1).at(-1))],
  ["input $_ leftContext $` rightContext $'", unsupported("The text around RegExp's last match")],
];
for (const [names, get] of lastMatchParts)
  for (const name of names.split(" ")) Object.defineProperty(RegExp, name, { get, configurable: true });

// These can be called without `new`.
for (const Format of [Collator, DateTimeFormat, NumberFormat]) {
  Intl[Format.name] = new Proxy(Format, { apply: (_, __, args) => new Format(...args) });
}

// The borrowed formatters would answer in English whatever was asked.
for (const name of ["ListFormat", "PluralRules", "RelativeTimeFormat"]) {
  const construct = (Format, [locales, options]) => {
    tagOf(locales);
    refuseOthers(options, { type: true, style: ["long"], numeric: true });
    return new Format(locales, options);
  };
  Intl[name] = new Proxy(Intl[name], { construct });
}

for (const [kind, fields] of Object.entries({ "": { ...DATE, ...TIME }, Date: DATE, Time: TIME })) {
  define(Date.prototype, `toLocale${kind}String`, function (locales, options) {
    return Number.isNaN(+this)
      ? "Invalid Date"
      : new DateTimeFormat(locales, withDefaults(options, fields, fields)).format(this);
  });
}

for (const name of ["toString", "toTimeString"]) {
  const withoutZone = Date.prototype[name];
  define(Date.prototype, name, function () {
    const isUtc = (process.env.TZ || "UTC") === "UTC" && !Number.isNaN(this.getTime());
    return withoutZone.call(this) + (isUtc ? " (Coordinated Universal Time)" : "");
  });
}

for (const { prototype } of [Number, BigInt]) {
  define(prototype, "toLocaleString", function (locales, options) {
    return new NumberFormat(locales, options).format(this.valueOf());
  });
}

// Where QuickJS's own built-ins differ from V8's in ways that scripts can see.

import { Intl } from "__wasm_rquickjs_builtin/intl";
import { intl_collator_compare } from "./adapters.js";
import { DATE, DateTimeFormat, TIME, withDefaults } from "./dates.js";
import { refuseOthers } from "./locale.js";
import { NumberFormat } from "./numbers.js";
import { native } from "./native.js";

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

const compareWithOptions = String.prototype.localeCompare;
define(String.prototype, "localeCompare", function localeCompare(other, locales, options) {
  if (options) return compareWithOptions.call(this, other, locales, options);
  return intl_collator_compare(`${this}`, `${other}`);
});

// These two can be called without `new`.
for (const Format of [DateTimeFormat, NumberFormat]) {
  Intl[Format.name] = new Proxy(Format, { apply: (_, __, args) => new Format(...args) });
}

// The borrowed formatters would answer in English whatever was asked.
for (const name of ["ListFormat", "PluralRules", "RelativeTimeFormat"]) {
  const construct = (Format, [locales, options]) => {
    refuseOthers(locales, options, { type: true, style: ["long"], numeric: true });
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

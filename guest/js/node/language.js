// Where QuickJS's own built-ins differ from V8's in ways that scripts can see.

import { Intl } from "__wasm_rquickjs_builtin/intl";
import { intl_collator_compare } from "./adapters.js";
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

function requireEnglish(locales) {
  const [locale = "en"] = [locales ?? []].flat();
  if (!/^(en(-US)?|default)$/i.test(locale))
    throw new RangeError(`The locale ${locale} is not supported in this sandbox, which has only en-US`);
}

/** The borrowed formatters answer in English whatever is asked, and in UTC unless told otherwise. */
const withLocalZone = (options) => ({ timeZone: process.env.TZ, ...options });

for (const name of ["DateTimeFormat", "NumberFormat", "ListFormat", "PluralRules", "RelativeTimeFormat"]) {
  const create = (Format, [locales, options]) => {
    requireEnglish(locales);
    return new Format(locales, withLocalZone(options));
  };
  Intl[name] = new Proxy(Intl[name], { construct: create, apply: (Format, _, args) => create(Format, args) });
}

for (const name of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
  const format = Date.prototype[name];
  define(Date.prototype, name, function (locales, options) {
    requireEnglish(locales);
    return format.call(this, locales, withLocalZone(options));
  });
}

define(Number.prototype, "toLocaleString", function (locales, options) {
  return new Intl.NumberFormat(locales, options).format(this);
});
define(BigInt.prototype, "toLocaleString", function (locales) {
  requireEnglish(locales);
  return `${this}`.replace(/\B(?=(\d{3})+$)/g, ",");
});

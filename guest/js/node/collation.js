// `Intl.Collator` and `localeCompare`, by Unicode's rules for each locale.

import { native } from "./native.js";

const SENSITIVITIES = ["base", "accent", "case", "variant"];
const MAX_CACHED = 64;
const comparers = new Map();

function resolve(locales, options = {}) {
  const [locale = "en-US"] = [locales ?? []].flat();
  const { usage = "sort", sensitivity = "variant", collation = "default", caseFirst, numeric } = options;
  if (!SENSITIVITIES.includes(sensitivity))
    throw new RangeError(`Value ${sensitivity} out of range for Intl.Collator options property sensitivity`);
  return {
    locale: `${locale}`,
    usage,
    sensitivity,
    ignorePunctuation: Boolean(options.ignorePunctuation),
    collation,
    numeric: Boolean(numeric ?? /-kn(?!-false)\b/.test(locale)),
    caseFirst: `${caseFirst ?? /-kf-(\w+)/.exec(locale)?.[1] ?? false}`,
  };
}

function comparer({ locale, sensitivity, ignorePunctuation, collation, numeric, caseFirst }) {
  const kind = collation === "default" ? /-co-(\w+)/.exec(locale)?.[1] : collation;
  const keywords = `${kind ? `-co-${kind}` : ""}${caseFirst === "false" ? "" : `-kf-${caseFirst}`}-kn-${numeric}`;
  const compare = native.collator(`${locale.split("-u-")[0]}-u${keywords}`, sensitivity, ignorePunctuation);
  return (left, right) => compare(`${left}`.toWellFormed(), `${right}`.toWellFormed());
}

export class Collator {
  #options;
  #compare;

  constructor(locales, options) {
    this.#options = resolve(locales, options);
    this.#compare = comparer(this.#options);
  }

  get compare() {
    return this.#compare;
  }

  resolvedOptions() {
    return { ...this.#options };
  }

  static supportedLocalesOf(locales) {
    return [locales ?? []].flat();
  }
}

let usual;

export function localeCompare(other, locales, options) {
  if (locales === undefined && options === undefined) return (usual ??= comparer(resolve()))(this, other);
  const key = options ? `${locales}${JSON.stringify(options)}` : locales?.toString();
  if (comparers.size > MAX_CACHED) comparers.clear();
  const compare = comparers.get(key) ?? comparers.set(key, comparer(resolve(locales, options))).get(key);
  return compare(this, other);
}

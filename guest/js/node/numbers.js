// `Intl.NumberFormat` for en-US, and for plain numbers in some other locales. An option that it does not know is an error.

import { refuseOthers, tagOf } from "./locale.js";

const CURRENCIES = {
  USD: "$",
  EUR: "€",
  GBP: "£",
  INR: "₹",
  CNY: "CN¥",
  CAD: "CA$",
  AUD: "A$",
  BRL: "R$",
  JPY: "¥",
  KRW: "₩",
};
const WHOLE_CURRENCIES = ["JPY", "KRW"];
const COMPACT_UNITS = ["", "K", "M", "B", "T"];
const SUPPORTED = {
  style: ["decimal", "percent", "currency"],
  currency: Object.keys(CURRENCIES),
  currencyDisplay: ["symbol"],
  notation: ["standard", "compact"],
  compactDisplay: ["short"],
  signDisplay: ["auto", "always", "exceptZero", "never"],
  useGrouping: [true, false],
  minimumIntegerDigits: true,
  minimumFractionDigits: true,
  maximumFractionDigits: true,
  maximumSignificantDigits: true,
};

/** What stands between groups of digits, and for the point. */
const SEPARATORS = {
  "en-GB": ",.",
  "en-CA": ",.",
  "en-AU": ",.",
  "ja-JP": ",.",
  "ko-KR": ",.",
  "zh-CN": ",.",
  "zh-TW": ",.",
  "de-DE": ".,",
  "pt-BR": ".,",
  "nl-NL": ".,",
  "fr-FR": "\u202f,",
  "ru-RU": "\u00a0,",
};
const PLAIN = { ...SUPPORTED, style: ["decimal"], notation: ["standard"] };

/** A number's shortest digits, and how many of them stand before the point. */
function decimal(size) {
  if (typeof size === "bigint") return [`${size}`, `${size}`.length];
  const [mantissa, exponent] = size.toExponential().split("e");
  return [mantissa.replace(".", ""), Number(exponent) + 1];
}

/** The whole part and the fraction, with halves rounded up at `places` after the point. */
function round(digits, point, places) {
  const kept = point + places;
  const truncated = BigInt(digits.padEnd(kept, "0").slice(0, Math.max(kept, 0)));
  const text = `${truncated + BigInt(digits[kept] >= "5")}`;
  if (places <= 0) return [text === "0" ? text : text + "0".repeat(-places), ""];
  const padded = text.padStart(places + 1, "0");
  return [padded.slice(0, -places), padded.slice(-places).replace(/0+$/, "")];
}

export class NumberFormat {
  #options;

  constructor(locales, options = {}) {
    const locale = tagOf(locales, SEPARATORS);
    refuseOthers(options, locale === "en-US" ? SUPPORTED : PLAIN);
    if (options.style === "currency" && !options.currency)
      throw new TypeError("Currency code is required with currency style.");
    this.#options = { locale, style: "decimal", ...options };
    this.format = this.format.bind(this);
  }

  /** The least and the most digits after the point, for a number with `point` digits before it. */
  #places(point) {
    const {
      style,
      currency,
      notation,
      minimumFractionDigits: least,
      maximumFractionDigits: most,
      maximumSignificantDigits,
    } = this.#options;
    if (maximumSignificantDigits) return [0, maximumSignificantDigits - point];
    if (notation === "compact" && (least ?? most) === undefined) return [0, Math.max(2 - point, 0)];
    const cents = style === "currency" && !WHOLE_CURRENCIES.includes(currency) ? 2 : 0;
    const usual = style === "decimal" ? 3 : cents;
    return [least ?? Math.min(cents, most ?? cents), most ?? Math.max(usual, least ?? 0)];
  }

  #digits(size) {
    const { style, notation, useGrouping, minimumIntegerDigits = 1 } = this.#options;
    let [digits, point] = decimal(size);
    if (style === "percent" && size > 0) point += 2;
    let unit = notation === "compact" ? Math.min(Math.max(Math.ceil(point / 3) - 1, 0), 4) : 0;
    const scaled = () => round(digits, point - 3 * unit, this.#places(point - 3 * unit)[1]);
    if (notation === "compact" && unit < 4 && scaled()[0].length > 3) unit++;
    const [whole, fraction] = scaled();
    const padded = whole.padStart(minimumIntegerDigits, "0");
    const grouped = useGrouping ?? (notation !== "compact" || padded.length > 4);
    const shown = fraction.padEnd(this.#places(point)[0], "0");
    const [comma, dot] = SEPARATORS[this.#options.locale] ?? ",.";
    return (
      (grouped ? padded.replace(/\B(?=(\d{3})+$)/g, comma) : padded) +
      (shown && dot + shown) +
      COMPACT_UNITS[unit]
    );
  }

  format(value) {
    const { style, currency, signDisplay } = this.#options;
    const number = typeof value === "bigint" ? value : Number(value);
    const negative = number < 0 || Object.is(number, -0);
    const size = negative ? -number : number;
    const digits = size === Infinity ? "∞" : Number.isNaN(size) ? "NaN" : this.#digits(size);
    const unsigned = signDisplay === "never" || (signDisplay === "exceptZero" && !/[1-9∞]/.test(digits));
    const sign = unsigned
      ? ""
      : negative
        ? "-"
        : signDisplay === "always" || signDisplay === "exceptZero"
          ? "+"
          : "";
    return (
      sign + (style === "currency" ? CURRENCIES[currency] : "") + digits + (style === "percent" ? "%" : "")
    );
  }

  resolvedOptions() {
    return { ...this.#options };
  }
}

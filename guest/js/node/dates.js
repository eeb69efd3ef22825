// `Intl.DateTimeFormat` for en-US, and in digits for some other locales.
// A choice of fields whose layout it does not know is an error.

import { refuse, refuseOthers, tagOf } from "./locale.js";
import { native } from "./native.js";

const MONTHS = "January February March April May June July August September October November December".split(
  " ",
);
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
/** The first letter of each zone's abbreviation, and its hours from UTC in winter. */
const NAMED_ZONES = {
  "America/New_York": ["E", -5],
  "America/Chicago": ["C", -6],
  "America/Denver": ["M", -7],
  "America/Los_Angeles": ["P", -8],
};
const [DIGITS, NAMES] = [
  ["numeric", "2-digit"],
  ["long", "short"],
];
export const DATE = { year: "numeric", month: "numeric", day: "numeric" };
export const TIME = { hour: "numeric", minute: "numeric", second: "numeric" };
const DATE_STYLES = {
  full: { ...DATE, weekday: "long", month: "long" },
  long: { ...DATE, month: "long" },
  medium: { ...DATE, month: "short" },
  short: { ...DATE, year: "2-digit" },
};
const TIME_STYLES = {
  long: { ...TIME, timeZoneName: "short" },
  medium: TIME,
  short: { hour: "numeric", minute: "numeric" },
};
const SUPPORTED = {
  weekday: NAMES,
  year: DIGITS,
  month: [...DIGITS, ...NAMES],
  day: DIGITS,
  hour: DIGITS,
  minute: DIGITS,
  second: DIGITS,
  hour12: [true, false],
  hourCycle: ["h12", "h23"],
  timeZone: true,
  timeZoneName: ["short"],
  dateStyle: Object.keys(DATE_STYLES),
  timeStyle: Object.keys(TIME_STYLES),
};

/** A date's layout, whether its month and day have two digits, what comes before the time, and the clock. */
const OTHER_LOCALES = {
  "en-CA": { date: "year-month-day", pads: true, joiner: ", ", periods: ["a.m.", "p.m."] },
  "en-GB": { date: "day/month/year", pads: true, joiner: ", " },
  "en-AU": { date: "day/month/year", pads: true, joiner: ", ", periods: ["am", "pm"] },
  "de-DE": { date: "day.month.year", joiner: ", " },
  "fr-FR": { date: "day/month/year", pads: true, joiner: " " },
  "pt-BR": { date: "day/month/year", pads: true, joiner: ", " },
  "ru-RU": { date: "day.month.year", pads: true, joiner: ", " },
  "sv-SE": { date: "year-month-day", pads: true, joiner: " " },
  "zh-CN": { date: "year/month/day", joiner: " " },
};

/** For one of those: a whole date, a time, or both, with all their fields in one style. */
function layoutIn({ date, joiner, periods }, fields, twelveHours) {
  const { year, month, day, hour, minute, second } = fields;
  const hasDate = year === "numeric" && DIGITS.includes(month) && month === day;
  const hasTime =
    hour &&
    minute &&
    (second ? [minute, second].every((style) => style === hour) : hour === "2-digit" && minute === hour);
  const isKnown =
    (hasDate || !(year || month || day)) &&
    (hasTime || !(hour || minute || second)) &&
    (periods || !twelveHours);
  if (!isKnown || fields.weekday || fields.timeZoneName || fields.dateStyle || fields.timeStyle)
    return undefined;
  return [hasDate && date, hasTime && timeLayout(fields, twelveHours)].filter(Boolean).join(joiner);
}

function americanLayout(fields, twelveHours) {
  const [date, time] = [dateLayout(fields), timeLayout(fields, twelveHours)];
  const isKnown =
    date !== undefined &&
    time !== undefined &&
    (!date || !time || (fields.month && fields.day)) &&
    (time || !fields.timeZoneName);
  const joiner = !date || !time ? "" : fields.month === "long" ? " at " : ", ";
  return isKnown ? date + joiner + time + (fields.timeZoneName ? " timeZoneName" : "") : undefined;
}

/** Each layout names its fields; anything else in it is literal. */
function dateLayout({ weekday, year, month, day }) {
  const named = NAMES.includes(month);
  const layouts = named
    ? { ymd: "month day, year", ym: "month year", md: "month day", m: "month" }
    : { ymd: "month/day/year", ym: "month/year", md: "month/day", y: "year", m: "month", d: "day", "": "" };
  const layout = layouts[(year ? "y" : "") + (month ? "m" : "") + (day ? "d" : "")];
  if (!weekday) return layout;
  return layout === "" ? "weekday" : month && day ? `weekday, ${layout}` : undefined;
}

function timeLayout({ hour, minute, second }, twelveHours) {
  if (!hour) return minute || second ? undefined : "";
  if (second && !minute) return undefined;
  return `hour${minute ? ":minute" : ""}${second ? ":second" : ""}${twelveHours ? " dayPeriod" : ""}`;
}

function zoneName(zone, offset) {
  if (/^(Etc\/)?UTC$/i.test(zone)) return "UTC";
  const [letter, winter] = NAMED_ZONES[zone] ?? [];
  if (letter) return `${letter}${offset === winter * 3600 ? "S" : "D"}T`;
  // Many other American zones have names of their own.
  if (offset <= 0 || !zone.includes("/")) refuse(`The name of the time zone ${zone}`);
  const minutes = (offset / 60) % 60;
  return `GMT+${Math.floor(offset / 3600)}${minutes ? `:${minutes}` : ""}`;
}

/** Adds `defaults` unless the options already choose one of the fields in `among`. */
export function withDefaults(options = {}, among, defaults) {
  const chosen = [...Object.keys(among), ...(among.day ? ["weekday"] : []), "dateStyle", "timeStyle"];
  return chosen.some((name) => options[name]) ? options : { ...options, ...defaults };
}

export class DateTimeFormat {
  #fields;
  #layout;
  #twelveHours;

  constructor(locales, given) {
    const locale = tagOf(locales, OTHER_LOCALES);
    refuseOthers(given, SUPPORTED);
    const options = withDefaults(given, { ...DATE, ...TIME }, DATE);
    const fields = {
      locale,
      ...options,
      ...DATE_STYLES[options.dateStyle],
      ...TIME_STYLES[options.timeStyle],
    };
    fields.timeZone ??= process.env.TZ || "UTC";
    if (native.zoneOffset(fields.timeZone, 0) === undefined)
      throw new RangeError(`Invalid time zone specified: ${fields.timeZone}`);
    const other = OTHER_LOCALES[locale];
    this.#twelveHours =
      fields.hour12 ?? (fields.hourCycle ? fields.hourCycle === "h12" : !other || "periods" in other);
    this.#layout = other
      ? layoutIn(other, fields, this.#twelveHours)
      : americanLayout(fields, this.#twelveHours);
    if (this.#layout === undefined) refuse(`This choice of date fields in ${locale}`);
    if (other?.pads && fields.day) fields.month = fields.day = "2-digit";
    this.#fields = fields;
    this.format = this.format.bind(this);
  }

  formatToParts(when = Date.now()) {
    const fields = this.#fields;
    if (Number.isNaN(+when)) throw new RangeError("Invalid time value");
    const offset = native.zoneOffset(fields.timeZone, +when);
    const local = new Date(+when + offset * 1000);
    const digits = (value, style) => (style === "2-digit" ? `0${value}`.slice(-2) : `${value}`);
    const name = (text, style) => (style === "short" ? text.slice(0, 3) : text);
    const [month, hour] = [local.getUTCMonth(), local.getUTCHours()];
    const values = {
      weekday: name(WEEKDAYS[local.getUTCDay()], fields.weekday),
      year: digits(local.getUTCFullYear(), fields.year),
      month: NAMES.includes(fields.month)
        ? name(MONTHS[month], fields.month)
        : digits(month + 1, fields.month),
      day: digits(local.getUTCDate(), fields.day),
      hour: this.#twelveHours ? digits(hour % 12 || 12, fields.hour) : digits(hour, "2-digit"),
      minute: digits(local.getUTCMinutes(), "2-digit"),
      second: digits(local.getUTCSeconds(), "2-digit"),
      dayPeriod: (OTHER_LOCALES[fields.locale]?.periods ?? ["AM", "PM"])[Number(hour >= 12)],
      timeZoneName: fields.timeZoneName && zoneName(fields.timeZone, offset),
    };
    const part = (piece) =>
      piece in values ? { type: piece, value: values[piece] } : { type: "literal", value: piece };
    return this.#layout.match(/ at |\w+|\W+/g).map(part);
  }

  format(when) {
    return this.formatToParts(when)
      .map((part) => part.value)
      .join("");
  }

  resolvedOptions() {
    return { ...this.#fields };
  }
}

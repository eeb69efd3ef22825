// `Intl.DateTimeFormat` for en-US. A choice of fields whose layout it does not know is an error.

import { refuse, refuseOthers } from "./locale.js";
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
    refuseOthers(locales, given, SUPPORTED);
    const options = withDefaults(given, { ...DATE, ...TIME }, DATE);
    const fields = { ...options, ...DATE_STYLES[options.dateStyle], ...TIME_STYLES[options.timeStyle] };
    fields.timeZone ??= process.env.TZ || "UTC";
    if (native.zoneOffset(fields.timeZone, 0) === undefined)
      throw new RangeError(`Invalid time zone specified: ${fields.timeZone}`);
    this.#twelveHours = fields.hour12 ?? fields.hourCycle !== "h23";
    const [date, time] = [dateLayout(fields), timeLayout(fields, this.#twelveHours)];
    const known =
      date !== undefined &&
      time !== undefined &&
      (!date || !time || (fields.month && fields.day)) &&
      (time || !fields.timeZoneName);
    if (!known) refuse("This choice of date fields");
    const joiner = !date || !time ? "" : fields.month === "long" ? " at " : ", ";
    [this.#fields, this.#layout] = [
      fields,
      date + joiner + time + (fields.timeZoneName ? " timeZoneName" : ""),
    ];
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
      dayPeriod: hour < 12 ? "AM" : "PM",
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
    return { locale: "en-US", ...this.#fields };
  }
}

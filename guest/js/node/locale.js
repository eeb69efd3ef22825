// What the formatters share: they know en-US and a little of other locales, and refuse what they would get wrong.

export function refuse(what) {
  throw new RangeError(`${what} is not supported in this sandbox`);
}

/** The tag of the first locale asked for. A language alone stands for its usual region. */
export function tagOf(locales, known = {}) {
  const [asked = "en"] = [locales ?? []].flat();
  const tag = `${asked}`.toLowerCase().replace("default", "en");
  const found = ["en-US", ...Object.keys(known)].find((other) =>
    [other.toLowerCase(), other.slice(0, 2)].includes(tag),
  );
  return found ?? refuse(`The locale ${asked}`);
}

/** `supported` gives each option's allowed values, or true for any. */
export function refuseOthers(options = {}, supported = {}) {
  for (const [name, value] of Object.entries(options)) {
    if (value !== undefined && supported[name] !== true && !supported[name]?.includes(value))
      refuse(`The option ${name}: ${value}`);
  }
}

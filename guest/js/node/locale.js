// What the formatters share: they speak only en-US, and refuse what they would get wrong.

export function refuse(what) {
  throw new RangeError(`${what} is not supported in this sandbox`);
}

/** `supported` gives each option's allowed values, or true for any. */
export function refuseOthers(locales, options = {}, supported = {}) {
  const [locale = "en"] = [locales ?? []].flat();
  if (!/^(en(-US)?|default)$/i.test(locale)) refuse(`The locale ${locale}, like any but en-US,`);
  for (const [name, value] of Object.entries(options)) {
    if (value !== undefined && supported[name] !== true && !supported[name]?.includes(value))
      refuse(`The option ${name}: ${value}`);
  }
}

#!/usr/bin/env python3
"""Convert a quantity from one unit to another."""

import argparse
import json
import math
import sys
from typing import NamedTuple

INCH = 0.0254
POUND = 0.45359237
GALLON = 3.785411784
IMPERIAL_GALLON = 4.54609

# For each kind: a unit's symbol and other names, and its size in the kind's base unit.
SIZES: dict[str, dict[str, float]] = {
    "length": {
        "mm millimetre millimeter": 1e-3,
        "cm centimetre centimeter": 1e-2,
        "m metre meter": 1,
        "km kilometre kilometer": 1e3,
        "in inch inches": INCH,
        "ft foot feet": 12 * INCH,
        "yd yard": 36 * INCH,
        "mi mile": 63360 * INCH,
        "nmi": 1852,
    },
    "mass": {
        "mg milligram": 1e-6,
        "g gram": 1e-3,
        "kg kilogram": 1,
        "t tonne": 1e3,
        "oz ounce": POUND / 16,
        "lb lbs pound": POUND,
        "st stone": 14 * POUND,
    },
    "volume": {
        "ml mL millilitre milliliter": 1e-3,
        "l L litre liter": 1,
        "m3": 1e3,
        "tsp teaspoon": GALLON / 768,
        "tbsp tablespoon": GALLON / 256,
        "floz": GALLON / 128,
        "cup": GALLON / 16,
        "pt pint": GALLON / 8,
        "qt quart": GALLON / 4,
        "gal gallon": GALLON,
        "impfloz": IMPERIAL_GALLON / 160,
        "imppt": IMPERIAL_GALLON / 8,
        "impgal": IMPERIAL_GALLON,
    },
    "area": {
        "m2": 1,
        "ha hectare": 1e4,
        "km2": 1e6,
        "ft2": (12 * INCH) ** 2,
        "acre": 43560 * (12 * INCH) ** 2,
        "mi2": (63360 * INCH) ** 2,
    },
    "speed": {"m/s": 1, "km/h kph": 1 / 3.6, "mph": 63360 * INCH / 3600, "kn knot": 1852 / 3600},
    "time": {"ms": 1e-3, "s second": 1, "min minute": 60, "h hour": 3600, "d day": 86400, "wk week": 604800},
    "temperature": {"K kelvin": 1, "C c °C celsius": 1, "F f °F fahrenheit": 5 / 9},
    "energy": {"J joule": 1, "kJ": 1e3, "cal": 4.184, "kcal": 4184, "Wh": 3600, "kWh": 3.6e6},
    "pressure": {
        "Pa pascal": 1,
        "hPa": 100,
        "kPa": 1e3,
        "bar": 1e5,
        "atm": 101325,
        "psi": POUND * 9.80665 / INCH**2,
    },
    "data": {
        "bit": 1 / 8,
        "Mb megabit": 1e6 / 8,
        "Gb gigabit": 1e9 / 8,
        "B byte": 1,
        "kB KB kilobyte": 1e3,
        "MB megabyte": 1e6,
        "GB gigabyte": 1e9,
        "TB terabyte": 1e12,
        "KiB": 2**10,
        "MiB": 2**20,
        "GiB": 2**30,
        "TiB": 2**40,
    },
}
# What each temperature scale reads when water freezes.
FREEZING = {"K": 273.15, "F": 32.0}


class Unit(NamedTuple):
    symbol: str
    kind: str
    size: float


def find_unit(name: str) -> Unit:
    word = name.lower() if len(name) > 3 else name
    spellings = {name, word, word.removesuffix("s") if len(name) > 3 else word}
    for kind, units in SIZES.items():
        for names, size in units.items():
            if not spellings.isdisjoint(names.split()):
                return Unit(names.split()[0], kind, size)
    raise ValueError(f"unknown unit {name!r}; --list shows the known ones")


def convert(value: float, source: Unit, target: Unit) -> float:
    if source.kind != target.kind:
        raise ValueError(f"{source.symbol} measures {source.kind}, and {target.symbol} measures {target.kind}")
    base = (value - FREEZING.get(source.symbol, 0)) * source.size
    result = base / target.size + FREEZING.get(target.symbol, 0)
    if not math.isfinite(result):
        raise ValueError("the value must be a finite number")
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("value", type=float, nargs="?")
    parser.add_argument("source", metavar="from", nargs="?")
    parser.add_argument("target", metavar="to", nargs="?")
    parser.add_argument("--digits", type=int, default=6, choices=range(1, 16), metavar="N", help="significant digits")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--list", action="store_true", help="print the known units")
    args = parser.parse_args()
    if args.list:
        for kind, units in SIZES.items():
            print(f"{kind}: {' '.join(names.split()[0] for names in units)}")
        return
    if args.target is None:
        parser.error("give a value and two units, such as: 26.2 mi km")
    try:
        source, target = find_unit(args.source), find_unit(args.target)
        result = float(f"{convert(args.value, source, target):.{args.digits}g}")
    except ValueError as error:
        sys.exit(f"error: {error}")
    if args.json:
        print(json.dumps({"value": args.value, "from": source.symbol, "to": target.symbol, "result": result}))
    else:
        print(f"{args.value:.15g} {source.symbol} = {result:.15g} {target.symbol}")


if __name__ == "__main__":
    main()

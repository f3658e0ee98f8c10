"""Recognising units, and telling another unit from another spelling of the same one."""

import re
import unicodedata
from collections.abc import Mapping

from .._dataset import Dataset

# Each unit's symbol, then its other spellings: in lower case, and with no plural s.
_SPELLINGS = (
    "s sec second sek|ms msec millisecond|μs us usec microsecond|ns nanosecond|min minute"
    "|h hr hour std|d day|week wk|year yr|m meter metre|mm millimeter millimetre"
    "|cm centimeter centimetre|km|μm um micron|ft foot feet|in inch|l liter litre ltr lt|ml"
    "|gal gallon|kg kilogram|g gram|mg|t tonne|lb pound|c celsius centigrade|f fahrenheit"
    "|k kelvin|deg degree|rad radian|% pct percent|bar|mbar millibar|barg|pa pascal|kpa|hpa|mpa"
    "|psi|psig|v volt|mv millivolt|kv|a amp ampere|ma milliamp|w watt|kw kilowatt|mw megawatt|kwh"
    "|j joule|kj|n newton|nm|hz hertz|ω ohm|mol mole|ppm|ph|rpm|l/min lpm|l/h lph|l/s lps"
    "|gal/min gpm|m3/h cmh|t/h tph"
)
_SYMBOLS = {word: group.split()[0] for group in _SPELLINGS.split("|") for word in group.split()}
_REWRITES = {
    r"\bm(?=(W|Pa|J|Hz|Ω)h?\b)": "milli",  # the one place where letter case is not just spelling
    r"(?i)(°|\bdeg(rees?)?|\bo)[ ._]*(?=(c|f|k|celsius|fahrenheit)\b)": "",
    r"°": "deg",
    r"(?i)\bper ?cent\b": "%",
    r"(?i) per ": "/",
    r"(?i)\bcubic (\w+)": r"\g<1>3",
    r"[ .·*]+([^\W\d]+)\^?[-−]1\b": r"/\1",
}
_WORD = re.compile(r"[^\W\d_]+|%")
_NO_UNIT = ("", "-", "1", "none", "n/a", "unitless", "dimensionless")
_TIME_UNITS = ("ns", "μs", "ms", "s", "min", "h", "d", "week", "year")


def symbol(unit: str) -> str:
    """Return the form in which units are compared: "Liters per sec" and "L/s" are both "l/s"."""
    text = unicodedata.normalize("NFKC", unit.replace("º", "°"))
    for old, new in _REWRITES.items():
        text = re.sub(old, new, text)
    text = _WORD.sub(lambda word: _word_symbol(word[0]), text.casefold())
    text = re.sub(r"[\s.·*^_()\[\]{}]", "", text)
    return "" if text in _NO_UNIT else text


def _word_symbol(word: str) -> str:
    singular = word.removesuffix("s") if len(word) > 2 else word
    return _SYMBOLS.get(word) or _SYMBOLS.get(singular, word)


def is_known_unit(text: str) -> bool:
    """Whether some text is made of common units."""
    words = _WORD.findall(symbol(text))
    return bool(words) and all(word in _SYMBOLS for word in words)


def as_time_unit(text: str) -> str | None:
    """Return the symbol of a unit of time, or None for any other text."""
    return symbol(text) if symbol(text) in _TIME_UNITS else None


def time_unit_in(name: str) -> str | None:
    """Return the unit of time that ends a name such as "time/s", "Time (h)" or "seconds"."""
    words = _WORD.findall(name)
    return as_time_unit(words[-1]) if words else None


def check_units(dataset: Dataset, expected: Mapping[str, str]) -> None:
    """Refuse data in which a column has another unit than in ``expected``, by column name.

    Spellings of one unit, such as "°C" and "degC", agree. A column passes if either side states
    no unit for it.
    """
    stated = {name.casefold(): unit for name, unit in expected.items()}
    for name, unit in dataset.units.items():
        other = expected.get(name) or stated.get(name.casefold(), "")
        if symbol(unit) and symbol(other) and symbol(unit) != symbol(other):
            raise ValueError(
                f"{name!r} is in {unit}, but {other} is expected; convert it, or correct its unit."
            )

"""One number as people write it: with either decimal mark, thousands, a currency or a unit."""

import math
import re
from decimal import Decimal
from typing import NamedTuple

OTHER_MARK = {".": ",", ",": "."}
TRUTH_VALUES = {"true": 1.0, "false": 0.0}
PER_CENT = "%"

_PLAIN = re.compile(r"[-+−]?(?:\d+(?:([.,])\d*)?|([.,])\d+)(?:[eE][-+]?\d+)?")
_TWO_WAYS = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")  # 1.234 may be a thousand and more
_GROUPED = re.compile(
    r"[1-9]\d{0,2}(?P<thousands>[.,'’\s])"
    r"(?:(?:\d{3}|(?<=,)\d\d)(?P=thousands))*\d{3}"  # India writes 1,00,000
    r"(?:(?!(?P=thousands))(?P<decimal>[.,])\d+)?"
)
_SIGN = r"[$¢£¥₠-₿]"
_CURRENCY_NAMES = (
    "AED ARS AUD BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR JPY KES KRW MXN "
    "MYR NGN NOK NZD PHP PKR PLN RMB RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR Fr Rp Rs kr"
)
_CURRENCY = rf"[A-Z]{{0,2}}{_SIGN}|(?:{'|'.join(_CURRENCY_NAMES.split())})\.?"
_OTHER_PREFIX = r"[^\W\d_]{2,3}(?=\s\d+[.,]\d)"  # pH 7.2, but not Lot 12
_UNIT = (
    rf"[%‰\"'′″]|(?:{_SIGN}|°|[^\W\d_])"
    r"(?:[^\W\d_]|/\d{0,4}|[°·.%]|\s(?=[a-z])){0,15}[23]?"  # mg/dL, L/100km, sq ft, m2
)
_DRESSED = re.compile(
    rf"(?P<sign>[-+−]?)(?:(?P<prefix>{_CURRENCY}|{_OTHER_PREFIX})\s*)?(?P<later_sign>[-−]?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,'’\s]*\d)?)\s*(?P<suffix>{_UNIT})?"
)
_MEGA = re.compile(r"M(W|Wh|J|V|Pa|Hz)")  # which in lower case is milli
_IS_CURRENCY = re.compile(_CURRENCY, re.IGNORECASE)
_LONGEST = 64  # characters of a number that is not plain
_SHORTEST_PLURAL = 4  # letters: days, but not ms


class Spelled(NamedTuple):
    value: float  # with a doubtful mark taken for decimals
    decimal: str = ""  # the marks that it shows
    thousands: str = ""
    doubtful: str = ""  # a mark that may be either
    unit: str = ""

    @property
    def mark(self) -> str:
        """Of decimals, if it shows or implies one."""
        return self.decimal or OTHER_MARK.get(self.thousands, "")

    @property
    def in_thousands(self) -> float:
        """Its value if the doubtful mark parts thousands."""
        return _shifted(self.value, 3)


def plain_number(text: str, mark: str = ".") -> float | None:
    """A finite number with no more than a sign, this decimal mark and an exponent."""
    if OTHER_MARK[mark] in text or not _PLAIN.fullmatch(text):
        return None
    number = float(text.replace("−", "-").replace(",", "."))
    return number if math.isfinite(number) else None


def read_number(text: str) -> Spelled | None:
    if plain := _PLAIN.fullmatch(text):
        mark = plain[1] or plain[2] or ""
        value = float(text.replace("−", "-").replace(",", "."))
        if not math.isfinite(value):
            return None
        if mark and _TWO_WAYS.fullmatch(text):
            return Spelled(value, doubtful=mark)
        return Spelled(value, decimal=mark)
    if len(text) > _LONGEST:
        return None
    if text.lower() in TRUTH_VALUES:
        return Spelled(TRUTH_VALUES[text.lower()])
    return _read_dressed(text)


def is_currency(unit: str) -> bool:
    return bool(_IS_CURRENCY.fullmatch(unit))


def _read_dressed(text: str) -> Spelled | None:
    is_in_brackets = text.startswith("(") and text.endswith(")")  # as accounts show a loss
    parts = _DRESSED.fullmatch(text[1:-1] if is_in_brackets else text)
    if parts is None:
        return None
    signs = "-" * is_in_brackets + parts["sign"] + parts["later_sign"]
    number = _read_digits(parts["digits"])
    if number is None or len(signs) > 1:
        return None
    unit = " ".join(map(_unit_key, filter(None, (parts["prefix"], parts["suffix"]))))
    value = -number.value if signs in ("-", "−") else number.value
    if unit == PER_CENT:  # a share, as a spreadsheet stores it
        value = _shifted(value, -2)
    return number._replace(value=value, unit=unit)


def _read_digits(digits: str) -> Spelled | None:
    if _PLAIN.fullmatch(digits):
        return read_number(digits)
    grouped = _GROUPED.fullmatch(digits)
    if grouped is None:
        return None
    plain = digits.replace(grouped["thousands"], "").replace(",", ".")
    return Spelled(float(plain), grouped["decimal"] or "", grouped["thousands"])


def _unit_key(unit: str) -> str:
    if _MEGA.fullmatch(unit):
        return unit
    key = unit.casefold().strip(". ")
    return key.removesuffix("s") if len(key) >= _SHORTEST_PLURAL else key


def _shifted(value: float, places: int) -> float:
    """Times a power of ten, as if the mark had been moved."""
    return float(Decimal(repr(value)).scaleb(places))

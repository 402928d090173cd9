"""When two values are the same value, however they are spelled."""

import json
import math
import re
import unicodedata
from collections.abc import Hashable
from datetime import UTC, date, datetime, time
from decimal import Decimal, localcontext
from typing import Any

_PLAIN = str.maketrans("‘’“”−–—", "''\"\"---")
# No leading zeros: 007 is a code, not seven.
_NUMBER = re.compile(r"[-+]?(?:0|[1-9]\d{0,99})(?:\.\d{1,99})?(?:e[-+]?\d{1,3})?")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[t ]\d\d:\d\d[\d:.+z-]*)?")
_TRUTHS = {"yes": "true", "no": "false"}


def plain(text: str) -> str:
    """Text without its accents, typographic quotes and full-width forms."""
    if text.isascii():
        return text
    text = re.sub("(?<=[\\w)])([²³])", r"^\1", text)
    text = re.sub("[\u0300-\u036f\u200b\ufeff]", "", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", text).replace("\u2044", "/").translate(_PLAIN)


def fold(text: str) -> str:
    return " ".join(plain(text).casefold().split())


def key(value: Any) -> Hashable:
    """A form in which equal values are equal: a Decimal, a date, a datetime, text or None."""
    match value:
        case None:
            return None
        case bool():
            return str(value).lower()
        case int():
            return Decimal(value)
        case float():
            return Decimal(repr(float(value))) if math.isfinite(value) else str(value)
        case dict():
            return json.dumps(value, sort_keys=True, default=str)
    text = fold(str(value))
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    return moment(text) or _TRUTHS.get(text, text)


def moment(text: str) -> date | None:
    """An ISO date or time. Midnight is its day, and a time with a zone is taken to UTC."""
    if not _MOMENT.fullmatch(text.lower()):
        return None
    try:
        when = datetime.fromisoformat(text.upper())
        if when.tzinfo:
            when = when.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        return None
    return when.date() if when.time() == time() else when


def close(expected: Decimal, given: Decimal) -> bool:
    """Equal, but for floating-point noise or a rounding that keeps the substance.

    Whole numbers must be exactly equal, since they are counts, years and ids.
    """
    if expected == given:
        return True
    if _places(expected) == _places(given) == 0:
        return False
    with localcontext(prec=60):
        gap = abs(expected - given)
        if gap <= abs(expected) * Decimal("1e-12"):
            return True
        coarse = min(expected, given, key=_places)
        places, digits = _places(coarse), len(coarse.as_tuple().digits)
        enough = digits >= 2 if places >= 2 else places == 1 and digits >= 3 and coarse is given
        return enough and gap <= Decimal(5).scaleb(-places - 1)


def rounds_to(expected: Hashable, given: Hashable) -> bool:
    """Whether a number is a fraction's first three or more digits, as 1.23 million may be."""
    if not (isinstance(expected, Decimal) and isinstance(given, Decimal) and _places(expected)):
        return False
    _, digits, exponent = given.normalize().as_tuple()
    return len(digits) >= 3 and abs(expected - given) <= Decimal(5).scaleb(int(exponent) - 1)


def _places(number: Decimal) -> int:
    if number == number.to_integral_value():
        return 0
    return -int(number.as_tuple().exponent)

"""The one JSON spelling of the values that JSON lacks."""

import math
import re
from datetime import date, time


def number(value: float) -> float | str:
    if math.isfinite(value):
        return value
    return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"


def instant(value: date | time) -> str:
    return re.sub(r"(\.\d*?[1-9])0+(?!\d)", r"\1", value.isoformat())


def duration(months: int, days: int, seconds: int, nanoseconds: int = 0) -> str:
    years, months = _split(months, 12)
    hours, rest = _split(seconds * 10**9 + nanoseconds, 3600 * 10**9)
    minutes, rest = _split(rest, 60 * 10**9)
    calendar = "".join(f"{n}{unit}" for n, unit in [(years, "Y"), (months, "M"), (days, "D")] if n)
    clock = "".join(f"{n}{unit}" for n, unit in [(hours, "H"), (minutes, "M")] if n)
    if rest or not (calendar or clock):
        clock += f"{rest / 10**9:.9f}".rstrip("0").rstrip(".") + "S"
    return f"P{calendar}T{clock}" if clock else f"P{calendar}"


def _split(amount: int, unit: int) -> tuple[int, int]:
    """Like divmod, but both parts keep the amount's sign."""
    whole = abs(amount) // unit * (-1 if amount < 0 else 1)
    return whole, amount - whole * unit

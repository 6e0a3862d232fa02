"""Durations, as users type them and as they are shown."""

import re

_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
_SECONDS |= {"h": 3600, "hr": 3600, "hour": 3600, "d": 86400, "day": 86400}
_PART = r"(\d+(?:\.\d+)?|\.\d+)\s*([a-z]+)\s*"


def parse_duration(value: object) -> float:
    """Seconds from a number, `90s`, `1h30m`, `10 minutes` or `1:30:00`."""
    text = str(value).strip().lower()
    if re.fullmatch(r"\d+(\.\d+)?(e-?\d+)?", text):
        return float(text)
    if clock := re.fullmatch(r"(\d+):(\d\d):(\d\d)", text):
        return 3600.0 * int(clock[1]) + 60 * int(clock[2]) + int(clock[3])
    if len(text) < 40 and re.fullmatch(f"(?:{_PART})+", text):
        parts = [
            (float(number), unit if unit in _SECONDS else unit.removesuffix("s"))
            for number, unit in re.findall(_PART, text)
        ]
        if all(unit in _SECONDS for _, unit in parts):
            return sum(number * _SECONDS[unit] for number, unit in parts)
    raise ValueError(f'"{value}" is not a duration. Write it like 90s, 10m or 1h30m.')


def show_duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.2g}s" if seconds >= 0.01 else "<0.01s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"
    return f"{minutes // 60:,}h {minutes % 60:02}m"


def show_money(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 0.1 else f"{amount:.2g}"

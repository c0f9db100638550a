"""Hours of the week by the local wall clock, as in `Mon-Sat 08:00-20:00`."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY, _WEEK = 86400, 7 * 86400
_TIMES = re.compile(r"(\d{1,2}):(\d\d)\s*[-–]\s*(\d{1,2}):(\d\d)$")
_EXAMPLES = "write it as Mon-Sat 08:00-20:00, Sat,Sun or 22:00-06:00"


class Hours:
    """A span that passes midnight belongs to the day on which it begins."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._spans = [span for text in texts for span in _spans_in(text)]

    def at(self, moment: float) -> tuple[bool, float]:
        """Whether this moment is within the hours, and the seconds until that may change."""
        local = time.localtime(moment)
        now = local.tm_wday * _DAY + local.tm_hour * 3600 + local.tm_min * 60 + local.tm_sec + moment % 1
        edges = (edge for start, length in self._spans for edge in (start, start + length))
        is_within = any((now - start) % _WEEK < length for start, length in self._spans)
        return is_within, min((edge - now) % _WEEK or _WEEK for edge in edges)


def _spans_in(text: str) -> list[tuple[int, int]]:
    """Each span as its start within the week and its length, in seconds. Raises `ValueError`."""
    text, start, length = text.strip(), 0, _DAY
    if times := _TIMES.search(text):
        start, end = (_seconds(*times.group(n, n + 1)) for n in (1, 3))
        if start in (end, _DAY):
            raise ValueError(f"{times[0]} is no span of time; for a whole day, give only the days, or 00:00-24:00")
        text, length = text[: times.start()].strip(), (end - start) % _DAY or _DAY
    days = _days_in(text) if text or not times else range(7)
    return [(day * _DAY + start, length) for day in days]


def _seconds(hours: str, minutes: str) -> int:
    if int(minutes) > 59 or (seconds := int(hours) * 3600 + int(minutes) * 60) > _DAY:
        raise ValueError(f"{hours}:{minutes} is no time of day; use 00:00 to 24:00")
    return seconds


def _days_in(text: str) -> set[int]:
    days: set[int] = set()
    for part in text.split(","):
        first, *last = map(_day, re.split("[-–]", part, maxsplit=1))
        days.update((first + n) % 7 for n in range((last[0] - first) % 7 + 1 if last else 1))
    return days


def _day(word: str) -> int:
    for number, name in enumerate(_DAYS):
        if len(word := word.strip()) >= 3 and name.startswith(word.lower()):
            return number
    raise ValueError(f"`{word}` is no day of the week, nor hours; {_EXAMPLES}")


def _check(text: str) -> str:
    _spans_in(text)
    return text


Span = Annotated[str, AfterValidator(_check)]

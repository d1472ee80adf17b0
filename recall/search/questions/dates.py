"""The times that a question names, and how well a turn's time fits them."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

_DAY_MS = 86_400_000
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
# A date with no year may be in any of this many.
_YEARS_BACK = 12

_MONTH = rf"(?P<month>{'|'.join(_MONTHS)}|{'|'.join(name[:3] for name in _MONTHS)}|sept)(?![a-z])\.?"
_DAY = r"(?P<day>[0-3]?[0-9])(?![0-9:])(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)[0-9][0-9])(?![0-9])"
_OF_YEAR = rf"(?:(?:,? of |,? ?){_YEAR})"
_SEASON = rf"(?P<season>{'|'.join(_SEASONS)})"
# Without one of these before it, `may` is a verb and `2048` a number.
_LEADS = "in|of|during|since|until|before|after|from|between|and|early|late|mid|last|this|by|around"
_WRITTEN = [
    re.compile(rf"\b{pattern}\b")
    for pattern in (
        rf"{_YEAR}[-/.](?P<month>[01]?[0-9])[-/.]{_DAY}",
        rf"{_DAY}(?: of)? ?{_MONTH}{_OF_YEAR}?",
        rf"{_MONTH} (?:the )?{_DAY}{_OF_YEAR}?",
        rf"{_MONTH}{_OF_YEAR}",
        rf"{_SEASON}{_OF_YEAR}",
        rf"(?:{_LEADS})[ -]{_MONTH}",
        rf"(?:in|during|over|last|this) (?:the )?{_SEASON}",
        rf"(?:{_LEADS})[ -]{_YEAR}",
    )
]
_RELATIVE = re.compile(
    r"\b(?:(?P<near>today|tonight|this (?:morning|afternoon|evening)|yesterday|last night|recently|lately)"
    rf"|(?P<count>[0-9]{{1,3}}|an?|few|couple of|{'|'.join(_NUMBERS)}) (?P<units>day|week|month|year)s? ago"
    r"|(?:last|past) (?P<many>[0-9]{1,3}) (?P<of>day|week|month)s"
    r"|(?P<which>last|past|this) (?P<unit>weekend|week|month|year)"
    rf"|(?:last|on) (?P<weekday>{'|'.join(_WEEKDAYS)}))\b"
)


class Span(NamedTuple):
    start: int
    end: int

    @property
    def slack(self) -> int:
        """People tell of a thing for a while after it, and for less long before."""
        return min(7 * _DAY_MS + (self.end - self.start) // 3, 30 * _DAY_MS)

    @property
    def reach(self) -> tuple[int, int]:
        return self.start - self.slack // 2, self.end + 2 * self.slack

    def fit(self, at: int) -> float:
        if self.start <= at < self.end:
            return 1
        first, last = self.reach
        nearness = (at - first) / (self.start - first) if at < self.start else (last - at) / (last - self.end)
        return (0.5 if at < self.start else 0.85) * max(nearness, 0) ** 2


def dates_in(text: str, now: datetime) -> tuple[list[Span], str, list[str]]:
    """For a text in lower case: its times, the text without them, and the words of the written ones."""
    periods: list[tuple[datetime, datetime]] = []
    written: list[str] = []
    for pattern in _WRITTEN:
        for found in pattern.finditer(text):
            parts = found.groupdict()
            periods += _written(parts, now)
            written += filter(None, map(parts.get, ("day", "month", "season", "year")))
        text = pattern.sub(" ", text)
    # In "the last week of May" and "last week before 8 May", the date decides.
    if not periods:
        periods = [_relative(found, now) for found in _RELATIVE.finditer(text)]
    spans = [Span(int(start.timestamp() * 1000), int(end.timestamp() * 1000)) for start, end in periods]
    return spans, _RELATIVE.sub(" ", text), written


def _written(parts: dict[str, str | None], now: datetime) -> Iterator[tuple[datetime, datetime]]:
    year, name, day, season = map(parts.get, ("year", "month", "day", "season"))
    month, months = (_SEASONS[season], 3) if season else (1, 12)
    if name:
        month, months = int(name) if name.isdigit() else [x[:3] for x in _MONTHS].index(name[:3]) + 1, 1
    years = [int(year)] if year else range(now.year - _YEARS_BACK, now.year + 1)
    # A year has a winter at each end.
    for each in [years[0] - 1, *years] if season == "winter" else years:
        try:
            start = datetime(each, month, int(day or 1), tzinfo=now.tzinfo)
        except ValueError:
            continue
        yield start, start + timedelta(1) if day else _months_on(start, months)


def _relative(found: re.Match[str], now: datetime) -> tuple[datetime, datetime]:
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)

    def days(first_ago: int, last_ago: int) -> tuple[datetime, datetime]:
        return today - timedelta(first_ago), today - timedelta(last_ago - 1)

    if near := found["near"]:
        back = int(near in ("yesterday", "last night"))
        return days(14, 0) if near in ("recently", "lately") else days(back, back)
    if count := found["count"]:
        number = {"a": 1, "an": 1, "few": 3, "couple of": 2}.get(count)
        number = number or (int(count) if count.isdigit() else _NUMBERS.index(count))
        unit = _UNIT_DAYS[found["units"]]
        back = min(number * unit, 36_500)
        return days(back + unit // 2, back - unit // 2)
    if found["many"]:
        return days(int(found["many"]) * _UNIT_DAYS[found["of"]], 0)
    if found["weekday"]:
        back = (today.weekday() - _WEEKDAYS.index(found["weekday"])) % 7 or 7
        return days(back, back)
    unit, back = found["unit"], int(found["which"] != "this")
    if unit == "weekend":
        return days(today.weekday() + 2, today.weekday() + 1)
    if found["which"] == "past":
        return days(_UNIT_DAYS[unit], 0)
    if unit == "week":
        return days(today.weekday() + 7 * back, today.weekday() + 7 * back - 6)
    months = 1 if unit == "month" else 12
    start = _months_on(today.replace(day=1, month=today.month if unit == "month" else 1), -back * months)
    return start, _months_on(start, months)


def _months_on(first_day: datetime, months: int) -> datetime:
    year, month = divmod(first_day.year * 12 + first_day.month - 1 + months, 12)
    return first_day.replace(year=year, month=month + 1)

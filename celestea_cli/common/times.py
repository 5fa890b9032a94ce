"""Lengths of time, dates and time zones as people type them, and times as the apps store them."""

import os
import re
import time
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from math import inf

from msgspec import Struct

from celestea_cli.model.errors import UsageError

_AMOUNT = r"([0-9]{1,9}(?:\.[0-9]+)?) ?([a-z]+)"
_DURATION = rf"{_AMOUNT}(?:,? ?{_AMOUNT})*(?: ago)?"
_BARE_M = r"([0-9]+(?:\.[0-9]+)?) ?m(?![a-z])"
_UNITS = {
    1: ("s", "sec", "second"),
    60: ("min", "minute"),
    3600: ("h", "hr", "hour"),
    86_400: ("d", "day"),
    7 * 86_400: ("w", "wk", "week"),
    30 * 86_400: ("mo", "month"),
    365 * 86_400: ("y", "yr", "year"),
}
_SECONDS = {name: size for size, names in _UNITS.items() for name in names}
_SECONDS |= {f"{name}s": size for name, size in _SECONDS.items() if len(name) > 1}

_OFFSET = r"(?:utc|gmt)?([+-])(\d\d?)(?::?([0-5]\d))?"
_CLOCK = rf"(.+?)(?:t|,? |_|(?<=日))(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|{_OFFSET})?"
_MONTHS = "january february march april may june july august september october november december"
_DAYS_AGO = {"today": 0, "yesterday": 1}
_SPELLINGS = (
    r"(?P<year>\d{4})(?:[-/. ](?P<month>\d\d?|[a-z]+)(?:[-/. ](?P<day>\d\d?))?)?",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<year>\d{4}) ?年 ?(?P<month>\d\d?) ?月(?: ?(?P<day>\d\d?) ?[日号]?)?",
    r"(?:(?P<day>\d\d?)(?:st|nd|rd|th)?[-/. ]*)?(?P<month>[a-z]+)[-/., ]*(?P<year>\d{4})",
    r"(?P<month>[a-z]+)[-/. ]*(?P<day>\d\d?)(?:st|nd|rd|th)?[-/, ]+(?P<year>\d{4})",
    r"(?P<month>\d\d?)[-/.](?P<year>\d{4})",
)
_EITHER_ORDER = r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})"


def iso_moment(value: object) -> datetime | None:
    """Read an ISO 8601 time from an app's file. Anything else gives None."""
    try:
        return datetime.fromisoformat(value) if isinstance(value, str) else None
    except ValueError:
        return None


def iso_seconds(value: object) -> float | None:
    """Read an ISO 8601 time as Unix seconds, or give None. A time with no zone is local."""
    moment = iso_moment(value)
    try:
        return moment.replace(tzinfo=moment.tzinfo or LOCAL).timestamp() if moment else None
    except (ValueError, OverflowError, OSError):
        return None


def duration_in(text: str) -> float | None:
    """Return the seconds in `30d`, `12 hours`, `1h30min` or `0`. A bare `m` is refused, since tools disagree on it."""
    typed = _plain(text)
    if bare := re.search(_BARE_M, typed):
        raise UsageError(f"'{text}' is ambiguous; write {bare[1]}mo for months or {bare[1]}min for minutes")
    amounts = re.findall(_AMOUNT, typed) if re.fullmatch(_DURATION, typed) else []
    if amounts and all(unit in _SECONDS for _, unit in amounts):
        return sum(float(number) * _SECONDS[unit] for number, unit in amounts)
    return 0 if typed == "0" else None


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def parse_age(text: str) -> float:
    seconds = duration_in(text)
    if seconds is None:
        raise UsageError(f"'{text}' is not an age; give a number and a unit, such as 30min, 12h, 30d, 2w or 6mo")
    return seconds


class _LocalZone(tzinfo):
    """The local time zone, by the rules of the operating system, which has them even where the zone has no name."""

    def utcoffset(self, moment: datetime | None) -> timedelta | None:
        if moment is None:
            return None
        known = _nearest_known(moment)
        return known.replace(tzinfo=UTC) - moment_at(known.timestamp())

    def dst(self, moment: datetime | None) -> None:
        return None

    def tzname(self, moment: datetime | None) -> str | None:
        return _nearest_known(moment).astimezone().tzname() if moment else str(self)

    def fromutc(self, moment: datetime) -> datetime:
        known = _nearest_known(moment)
        local = datetime.fromtimestamp(known.replace(tzinfo=UTC).timestamp())
        return (moment + (local - known)).replace(fold=local.fold)

    def __str__(self) -> str:
        setting = os.environ.get("TZ", "/etc/localtime").removeprefix(":")
        if not os.path.isabs(setting):
            return setting or "UTC"
        with suppress(OSError):
            setting = os.readlink(setting)
        return setting.partition("zoneinfo/")[2] or time.tzname[0]


LOCAL = _LocalZone()


def _nearest_known(moment: datetime) -> datetime:
    """Drop a time's zone, and bring it within the years for which every system knows the local zone's rules."""
    return min(max(moment.replace(tzinfo=None), datetime(1970, 1, 4)), datetime(3000, 1, 1))


def moment_at(unix_seconds: float, zone: tzinfo = UTC) -> datetime:
    """Return a Unix time in a zone. On Windows, `fromtimestamp` refuses one before 1970 or after 3000."""
    return (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=unix_seconds)).astimezone(zone)


def zone_named(name: str | None) -> tzinfo:
    """Return the time zone of this name, or by default the local one. `str` of the result is its name."""
    typed = "local" if name is None else name.strip().lower()
    if typed == "local":
        return LOCAL
    if typed in ("utc", "gmt", "z"):
        return UTC
    if (offset := re.fullmatch(_OFFSET, typed)) and int(offset[2]) < 24:
        return timezone(timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)) * int(f"{offset[1]}1"))
    import zoneinfo

    with suppress(zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        return zoneinfo.ZoneInfo(str(name).strip())
    for known in zoneinfo.available_timezones():
        if known.lower() == typed.replace(" ", "_"):
            return zoneinfo.ZoneInfo(known)
    raise UsageError(f"'{name}' is not a known time zone; give a name such as Asia/Shanghai or UTC, or +08:00")


class Period(Struct, frozen=True):
    """A stretch of time in Unix seconds: `start` is inside it, and `end` is the first instant after it."""

    start: float = -inf
    end: float = inf

    def holds(self, unix_seconds: float) -> bool:
        return self.start <= unix_seconds < self.end


def parse_period(since: str | None, until: str | None, zone: tzinfo) -> Period:
    """Read `--since` and `--until`. Both ends are inclusive, and a date covers its whole day in `zone`."""
    period = Period(
        -inf if since is None else _span_of(since, zone).start, inf if until is None else _span_of(until, zone).end
    )
    if period.start >= period.end:
        raise UsageError(f"--since '{since}' is after --until '{until}'")
    return period


def _span_of(text: str, zone: tzinfo) -> Period:
    typed = _plain(text)
    if (age := duration_in("0" if typed == "now" else text)) is not None:
        return _second_at(time.time() - age)
    if re.fullmatch(r"@?\d{10}", typed):
        return _second_at(int(typed.removeprefix("@")))
    try:
        if clock := re.fullmatch(_CLOCK, typed):
            start = _moment_of(clock, zone).timestamp()
            return Period(start, start + (1 if clock[4] else 60))
        first, after = _days_of(typed, zone)
        return Period(first.replace(tzinfo=zone).timestamp(), after.replace(tzinfo=zone).timestamp())
    except (ValueError, OverflowError, OSError):
        raise UsageError(f"'{text}' is not a date; write it as 2026-09-20, 2026-09-20 14:30, today or 7d") from None


def _second_at(unix_seconds: float) -> Period:
    return Period(unix_seconds, unix_seconds + 1)


def _moment_of(clock: re.Match[str], zone: tzinfo) -> datetime:
    day, after = _days_of(clock[1], zone)
    hour, half = int(clock[2]), clock[5]
    if after - day != timedelta(1) or (half and hour > 12):
        raise ValueError(clock[0])
    if half:
        hour = hour % 12 + (12 if half == "pm" else 0)
    zone = zone_named(clock[6]) if clock[6] else zone
    return day.replace(hour=hour, minute=int(clock[3]), second=int(clock[4] or 0), tzinfo=zone)


def _days_of(typed: str, zone: tzinfo) -> tuple[datetime, datetime]:
    """Return the midnights around a day, a week, a month or a year."""
    if typed in _DAYS_AGO:
        typed = str(datetime.now(zone).date() - timedelta(_DAYS_AGO[typed]))
    elif named := re.fullmatch(r"(this|last)[ _-]?(week|month|year)", typed):
        today, back = datetime.now(zone).date(), named[1] == "last"
        if named[2] == "week":
            monday = datetime(today.year, today.month, today.day) - timedelta(today.weekday() + 7 * back)
            return monday, monday + timedelta(7)
        typed = str(today.year - back) if named[2] == "year" else f"{today.replace(day=1) - timedelta(back):%Y-%m}"
    elif either := re.fullmatch(_EITHER_ORDER, typed):
        typed = _year_first(either)
    match = next(filter(None, (re.fullmatch(spelling, typed) for spelling in _SPELLINGS)), None)
    if match is None:
        raise ValueError(typed)
    year, month, day = int(match["year"]), _month_number(match["month"] or "1"), match.groupdict().get("day")
    first = datetime(year, month, int(day or 1))
    if day:
        return first, first + timedelta(1)
    return first, (first + timedelta(31 if match["month"] else 366)).replace(day=1)


def _year_first(either: re.Match[str]) -> str:
    (low, high), year = sorted((int(either[1]), int(either[2]))), either[3]
    if 0 < low < high <= 12:
        raise UsageError(f"'{either[0]}' is ambiguous; write {year}-{low:02}-{high:02} or {year}-{high:02}-{low:02}")
    return f"{year}-{low}-{high}"


def _month_number(word: str) -> int:
    """Read a month's number or its English name. `strptime` would follow the locale."""
    names = enumerate(_MONTHS.split(), 1)
    return next((number for number, name in names if len(word) >= 3 and name.startswith(word)), 0) or int(word)

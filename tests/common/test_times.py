import time
from datetime import UTC, datetime, timedelta

import pytest

from celestea_cli.common.times import Period, parse_age, parse_period, zone_named
from celestea_cli.model.errors import UsageError


def utc(*fields):
    return datetime(*fields, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "text",
    [
        "2026-09-20",
        "20260920",
        "2026/9/20",
        "20 Sep 2026",
        "Sep 20, 2026",
        "2026年9月20日",
        "20.09.2026",
        "9/20/2026",
        " SEPT. 20th 2026 ",
        "20-sep-2026",
        "２０２６-０９-２０",
    ],
)
def test_a_date_covers_its_whole_day(text):
    assert parse_period(text, text, UTC) == Period(utc(2026, 9, 20), utc(2026, 9, 21))


@pytest.mark.parametrize("text", ["2026-12", "December 2026", "12/2026", "2026年12月"])
def test_a_month_covers_all_its_days(text):
    assert parse_period(text, text, UTC) == Period(utc(2026, 12, 1), utc(2027, 1, 1))


@pytest.mark.parametrize(
    "text", ["2026-09-20 22:30", "2026-09-20T14:30:00Z", "2026-09-20T09:30-05:00", "Sep 20, 2026 10:30 pm"]
)
def test_a_time_is_included_at_both_ends(text):
    period, moment = parse_period(text, text, zone_named("+8")), utc(2026, 9, 20, 14, 30)
    assert [period.holds(moment + step) for step in (-1, 0, 60)] == [False, True, False]
    assert period.holds(moment + 59) == (text.count(":") == 1 or "-05" in text)


@pytest.mark.parametrize("unit", ["week", "month", "year"])
def test_the_last_period_ends_where_this_one_starts(unit):
    this, last = (parse_period(f"{which} {unit}", f"{which} {unit}", UTC) for which in ("This", "last"))
    first = datetime.fromtimestamp(last.start, UTC)
    assert this.holds(time.time())
    assert last.end == this.start
    assert {"week": first.isoweekday(), "month": first.day, "year": first.month}[unit] == 1


def test_relative_dates():
    now = time.time()
    assert parse_period("7d", None, UTC).holds(now - 6.9 * 86_400)
    assert not parse_period("7d", None, UTC).holds(now - 7.1 * 86_400)
    assert parse_period("Yesterday", "today", UTC).holds(now)
    assert not parse_period(None, "yesterday", UTC).holds(time.time())


@pytest.mark.parametrize(
    ("since", "cause"),
    [
        ("03/04/2026", "ambiguous; write 2026-03-04 or 2026-04-03"),
        ("2028-01-01", "is after"),
        *((text, "not a date") for text in ("", "soon", "2026-02-30", "2026-09 10:00", "0000", "9999-12-31", "1/2/26")),
    ],
)
def test_refusals_name_the_cause(since, cause):
    with pytest.raises(UsageError, match=cause):
        parse_period(since, "2027", UTC)


@pytest.mark.parametrize(
    ("typed", "name", "hours"),
    [
        ("utc", "UTC", 0),
        ("asia/SHANGHAI", "Asia/Shanghai", 8),
        ("-03:30", "UTC-03:30", -3.5),
        ("GMT+8", "UTC+08:00", 8),
    ],
)
def test_zones(typed, name, hours):
    zone = zone_named(typed)
    assert (str(zone).lower(), datetime(2026, 1, 1, tzinfo=zone).utcoffset()) == (name.lower(), timedelta(hours=hours))


@pytest.mark.parametrize("typed", ["", "Mars/Olympus", "Asia", "../zone", "+25:00"])
def test_unknown_zones_are_refused(typed):
    with pytest.raises(UsageError, match="not a known time zone"):
        zone_named(typed)


@pytest.mark.posix("the TZ variable")
def test_the_local_zone_follows_daylight_saving(monkeypatch):
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "Europe/Berlin")
            time.tzset()
            zone = zone_named(None)
            assert str(zone) == "Europe/Berlin"
            assert parse_period("2026-10-25", "2026-10-25", zone) == Period(
                utc(2026, 10, 24, 22), utc(2026, 10, 25, 23)
            )
            repeated = [datetime.fromtimestamp(utc(2026, 10, 25, hour), zone).isoformat() for hour in (0, 1)]
            assert repeated == ["2026-10-25T02:00:00+02:00", "2026-10-25T02:00:00+01:00"]
    finally:
        time.tzset()


@pytest.mark.parametrize("typed", ["6m", "6M", " 6  M ", "1.5m", "6m ago", "1h30m", "1y 6M", "6m2d", "６Ｍ"])
def test_a_bare_m_is_refused(typed):
    with pytest.raises(UsageError, match=r"mo for months or .*min for minutes"):
        parse_age(typed)


@pytest.mark.parametrize(
    "command",
    [
        "history --prune",
        "registry gc --older-than",
        "ledger sum --since",
        "ledger sum --until",
        "sessions ls --since",
        "sessions export --all --until",
    ],
)
def test_every_option_that_takes_an_age_refuses_a_bare_m(cli, celestea, monkeypatch, command):
    monkeypatch.setenv("CELESTEA_HOME", str(celestea.path))
    result = cli(*command.split(), "6M")
    assert (result.exit_code, "6mo" in result.stderr, "6min" in result.stderr) == (2, True, True)


@pytest.mark.parametrize(
    ("typed", "minutes"), [("6min", 6), ("6 MO", 6 * 43_200), ("1h30min", 90), ("1 month, 2 mins ago", 43_202)]
)
def test_months_minutes_and_compound_ages(typed, minutes):
    assert parse_age(typed) == minutes * 60

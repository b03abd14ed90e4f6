"""Rules about a period's rows: that there are some, as many as usual, on each day, and not an earlier period's."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

import numpy as np

from psi_core.stats.alert_kinds import AlertKind, Severity
from psi_core.stats.constants import EMPTY_DAY_ROWS, MIN_ROWS, QUIET_DAYS, QUIET_PART, REPEAT_CELLS
from psi_core.stats.profile import ALL_ROWS
from psi_core.stats.reasons import Figure
from psi_core.stats.rules.rule import Found, PeriodFacts, PeriodRule, Recheck
from psi_core.wording import translatable

_quality_rule = partial(PeriodRule, kind=AlertKind.QUALITY)


def _no_rows(facts: PeriodFacts) -> Iterator[Found]:
    period, habits = facts.period, facts.habits
    if not facts.profile.total_rows and not (period and habits and habits.is_quiet(period)):
        yield Found(value=0)


NO_ROWS = PeriodRule(
    "no_rows",
    translatable("There are no rows."),
    kind=AlertKind.NO_DATA,
    severity=Severity.CRITICAL,
    test=_no_rows,
    is_clear=lambda recheck: recheck.later.rows > 0,
    is_watched=lambda _: True,
    needs_results=False,
    is_cause=False,
)


def _too_few_rows(facts: PeriodFacts) -> Iterator[Found]:
    open_part = min(facts.habits.open_part(facts.period), 1) if facts.period and facts.habits else 1
    if 0 < (rows := facts.profile.total_rows) < facts.min_rows * open_part:
        yield Found({"rows": rows, "minimum": facts.min_rows}, rows, facts.min_rows)


TOO_FEW_ROWS = _quality_rule(
    "too_few_rows",
    translatable("There are {rows:,} rows, fewer than min_rows ({minimum:,})."),
    test=_too_few_rows,
    severity=Severity.CRITICAL,
    blocking=True,
)


def _empty_days(code: str, facts: PeriodFacts) -> Iterator[Found]:
    """The first run of days without rows that should have had some, if `code` is the sentence for it."""
    period, habits, by_day = facts.period, facts.habits, facts.profile.rows_by_day
    if not (period and habits and by_day):
        return
    # A period with few rows on all of its days may have none on some.
    busy = min(1, facts.profile.total_rows / (sum(habits.rows_due(day) or 0 for day in by_day) or 1))
    for has_rows, run in groupby(period.each_day, by_day.__contains__):
        days = [] if has_rows else [day for day in run if day not in habits.holidays]
        due = [habits.rows_due(day) for day in days]
        if None in due:
            is_long = len(days) > max(QUIET_DAYS, QUIET_PART * period.days)
            is_fault = is_long and len(by_day) > 1 and facts.profile.total_rows >= MIN_ROWS
        else:
            is_fault = sum(filter(None, due)) * busy >= EMPTY_DAY_ROWS
            days = [day for day, rows in zip(days, due, strict=True) if rows]
        if is_fault:
            last_day = max(by_day)
            if code == ("empty_day" if len(days) == 1 else "stops_early" if days[0] > last_day else "gap"):
                stop: dict[str, Figure] = {"last_day": str(last_day), "days": (period.end - last_day).days - 1}
                yield Found(stop if code == "stops_early" else {"first": str(days[0]), "last": str(days[-1])})
            return


EMPTY_DAY = _quality_rule(
    "empty_day", translatable("There are no rows on {first}."), test=partial(_empty_days, "empty_day")
)
GAP = _quality_rule("gap", translatable("There are no rows from {first} to {last}."), test=partial(_empty_days, "gap"))
STOPS_EARLY = _quality_rule(
    "stops_early",
    translatable("The data stops on {last_day}, {days} days before the period ends."),
    test=partial(_empty_days, "stops_early"),
)


def _unusual_row_count(facts: PeriodFacts) -> Iterator[Found]:
    rows, period, habits = facts.profile.total_rows, facts.period, facts.habits
    if rows and period and habits and facts.check_row_count and (bounds := habits.row_bounds(period, rows)):
        bound = round(bounds.low if rows < bounds.usual else bounds.high)
        # One day's bound says nothing of another weekday's rows.
        lasting = {"bound": bound} if period.days > 1 else {}
        yield Found({"rows": rows, "usual": round(float(f"{bounds.usual:.3g}")), **lasting}, rows, bound)


def _count_is_back(recheck: Recheck) -> bool:
    """A count that stays off has not become usual."""
    figures, rows = recheck.reason.figures, recheck.later.rows
    if "bound" not in figures:
        return recheck.has_enough_rows
    found, usual, bound = (float(figures[name]) for name in ("rows", "usual", "bound"))
    return rows >= bound if found < usual else rows <= bound


ROW_COUNT = _quality_rule(
    "row_count",
    translatable("There are {rows:,} rows, where about {usual:,} are usual."),
    test=_unusual_row_count,
    is_clear=_count_is_back,
    is_watched=lambda recheck: bool(recheck.later.quality_settings().get("check_row_count", True)),
)


def _same_as_earlier(is_overwritten: bool, facts: PeriodFacts) -> Iterator[Found]:
    """A few counts can be equal by chance. But an overwritten table that is the same was not refreshed."""
    profile = facts.profile
    columns = profile.counts.get(ALL_ROWS, {})
    if facts.is_overwritten is not is_overwritten or not profile.total_rows:
        return
    for period, earlier in reversed(facts.history[-1:] if is_overwritten else facts.history):
        if earlier.total_rows == profile.total_rows and earlier.counts.get(ALL_ROWS) == columns:
            cells = sum(
                np.count_nonzero(counts.cells.rows if counts.cells else counts.bins) for counts in columns.values()
            )
            if is_overwritten or (cells >= REPEAT_CELLS and profile.total_rows >= MIN_ROWS):
                yield Found({"earlier": str(period.start)})
            return


UNCHANGED = _quality_rule(
    "unchanged",
    translatable("The source still holds the same data as in the period of {earlier}."),
    test=partial(_same_as_earlier, True),
    severity=Severity.CRITICAL,
    blocking=True,
)
REPEATED = _quality_rule(
    "repeated",
    translatable("Every count is the same as in the period of {earlier}."),
    test=partial(_same_as_earlier, False),
)

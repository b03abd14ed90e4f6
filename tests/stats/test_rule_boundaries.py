"""The constants behind habits and the life of an alert, each pinned by an input on either side of it."""

from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
import pytest

from psi_core.alerts.life import AlertKey, StoredFinding
from psi_core.periods import Schedule
from psi_core.stats.alert_kinds import AlertKind, Severity
from psi_core.stats.profile import Counts
from psi_core.stats.rules.rule import Recheck
from psi_core.stats.rules.shares import MISSING_MULTIPLIED
from psi_core.stats.settings import BinSettings
from tests.support.histories import codes, judged_volumes, judged_weeks
from tests.support.monitors import FIRST_MONDAY


def a_rare_value_is_left_to_the_drift_alert(rows):
    def week(heads, rare):
        return np.repeat(["heads", "tails", "rare"], [heads, 10_000 - heads - rare, rare])

    return codes(judged_weeks(week(5_000, 20), [*[week(7_000, 20)] * 11, week(7_000, rows)])[-1]) == ["psi"]


def a_share_has_a_habit(times):
    rows = [*[100] * (12 - 2 * times), *[500, 100] * times, 500]
    weeks = [np.repeat([1, 0], [held, 10_000 - held]) for held in (100, *rows)]
    return not judged_weeks(weeks[0], weeks[1:])[-1]


def a_pile_is_only_a_value_that_moved(rows):
    def week(old, new):
        return np.r_[np.linspace(0, 1, 10_000 - old - new), [0.503] * old, [0.523] * new]

    return "pile" not in codes(judged_weeks(week(500, 0), [*[week(500, 0)] * 3, week(500 - rows, 300)])[-1])


def clears_missing_rows(rows, earlier_rows, found):
    later = SimpleNamespace(rows=rows, results=lambda *_: [], counts=lambda _: [Counts((rows,))])
    reason = MISSING_MULTIPLIED(before=0.0, now=found)
    return MISSING_MULTIPLIED.is_clear(Recheck(SimpleNamespace(column="x", segment=""), reason, earlier_rows, later))


def rows_show_that_one_percent_has_gone(rows):
    return clears_missing_rows(rows, 10_000, 0.01)


def rows_clear_an_alert_on_forty(rows):
    return clears_missing_rows(rows, 40, 0.5)


def a_psi_outgrows_a_quarter(psi):
    key, reasons = AlertKey(AlertKind.DRIFT, "x", ""), '[{"code": "psi", "figures": {}}]'
    known = StoredFinding(1, 1, FIRST_MONDAY, key, Severity.CRITICAL, None, 0.25, 0.25, False, reasons, "open", None, 1)
    return known._replace(value=psi).outgrows([known])


def a_peak_is_monthly(firsts, usual=1_000):
    """Whether the last of these row counts, each on the 1st of a month, raises nothing."""
    on = {date(2025, month, 1): rows for month, rows in enumerate(firsts, 2)}
    days = [on.get(FIRST_MONDAY + timedelta(day), usual) for day in range((max(on) - FIRST_MONDAY).days + 1)]
    return not judged_volumes(days, len(days) - 1, Schedule.DAILY)[-1]


def peaks_are_a_habit(earlier):
    return a_peak_is_monthly([3_000] * (earlier + 1))


def peaks_in_some_of_nine_months_are_a_habit(peaks):
    return a_peak_is_monthly([1_000] * (9 - peaks) + [3_000] * (peaks + 1))


def a_large_peak_is_like_the_last(earlier):
    return a_peak_is_monthly([earlier, earlier, 4_000])


def a_small_peak_is_like_the_last(earlier):
    return a_peak_is_monthly([earlier, earlier, 100], usual=10)


def auto_gives_twenty_bins(rows):
    return BinSettings(bins="auto").bin_count(rows) == 20


@pytest.mark.parametrize(
    ("holds", "not_at", "at"),
    [
        (a_rare_value_is_left_to_the_drift_alert, 211, 212),
        (a_share_has_a_habit, 1, 2),
        (a_pile_is_only_a_value_that_moved, 161, 162),
        (rows_show_that_one_percent_has_gone, 299, 300),
        (rows_clear_an_alert_on_forty, 19, 20),
        (a_psi_outgrows_a_quarter, 0.499, 0.5),
        (peaks_are_a_habit, 1, 2),
        (peaks_in_some_of_nine_months_are_a_habit, 5, 6),
        (a_large_peak_is_like_the_last, 3_499, 3_500),
        (a_small_peak_is_like_the_last, 69, 70),
        (auto_gives_twenty_bins, 100_000, 100_001),
    ],
)
def test_each_boundary(holds, not_at, at):
    assert (holds(not_at), holds(at)) == (False, True)

"""One column's counts against its baseline: PSI, the missing rate and a status for each."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from psi_core.stats import noise
from psi_core.stats.bins import MISSING, Bins, CategoricalBins
from psi_core.stats.profile import Counts
from psi_core.stats.psi import psi, terms
from psi_core.stats.results import BinResult, ColumnResult, Status
from psi_core.stats.settings import Limits, MissingMode
from psi_core.stats.wording import Reason, reason

_DIGITS = 12
"""Figures are rounded to this before they meet a threshold, so that 0.04 - 0.01 is not above 0.03."""

_MISSING_MATTERS = 0.1
"""The missing bin's least share of PSI for a breach to be put down to it."""


@dataclass(frozen=True)
class Alpha:
    """The chance of a false alarm that each test may take."""

    psi: float
    rate: float
    enforced: bool = True

    def passes_psi(self, p_value: float) -> bool:
        return not self.enforced or p_value <= self.psi

    def passes_rate(self, p_value: float) -> bool:
        return not self.enforced or p_value <= self.rate

    def too_few(self, *rows: int) -> bool:
        return self.enforced and min(rows) < noise.MIN_ROWS


def measure(
    blank: ColumnResult, bins: Bins, baseline: Counts, current: Counts, alpha: Alpha, points: Mapping[str, float]
) -> ColumnResult:
    """Fills in `blank`, which holds the column's identity and settings. Each side must have a row."""
    result = _with_missing_rate(blank, baseline, current, alpha)
    if blank.missing is MissingMode.RAISE and (missing := current.missing or baseline.missing):
        return replace(result, status=Status.ERROR, note=reason("missing_forbidden", count=missing))
    before, now = list(baseline.bins), list(current.bins)
    if blank.missing is MissingMode.SEPARATE:
        before.append(baseline.missing)
        now.append(current.missing)
    if not (any(before) and any(now)):
        return replace(result, status=Status.NO_DATA, note=reason("no_values"))

    table = _bin_table(blank, bins, baseline, current, before, now, points)
    value = math.fsum(one.contribution for one in table)
    p_value = noise.psi_p_value(before, now)
    used = [one for one in table if one.baseline_share is not None]
    status, note = _psi_status(value, p_value, blank.psi_limits, alpha, min(sum(before), sum(now)))
    if status is Status.STABLE and isinstance(bins, CategoricalBins) and 2 * baseline.bins[-1] > sum(baseline.bins):
        status, note = Status.INCONCLUSIVE, reason("mostly_other")
    result = replace(
        result,
        psi=value,
        status=status,
        note=note,
        p_value=p_value,
        noise_level=noise.noise_level(sum(before), sum(now), len(used), alpha.psi),
        missing_share=sum(one.contribution for one in table if one.is_missing) / value if value else 0.0,
        empty_bin=any(not (one.baseline_count and one.current_count) for one in used),
        points_shift=_points_shift(table, baseline.rows, current.rows),
        bins=table,
    )
    if status.severity and _vanishes_without_missing(result, baseline, current, alpha):
        fault = Status.CRITICAL if result.missing_status is Status.CRITICAL else Status.WARNING
        return replace(result, status=fault, missing_status=fault, missing_driven=True)
    return result


def _with_missing_rate(result: ColumnResult, baseline: Counts, current: Counts, alpha: Alpha) -> ColumnResult:
    before, now = baseline.missing / baseline.rows, current.missing / current.rows
    p_value = noise.change_p_value(baseline.missing, baseline.rows, current.missing, current.rows)
    change, limits = round(abs(now - before), _DIGITS), result.missing_limits
    if change <= limits.warning:
        status = Status.INCONCLUSIVE if alpha.too_few(baseline.rows, current.rows) else Status.STABLE
    elif not alpha.passes_rate(p_value):
        status = Status.INCONCLUSIVE
    else:
        status = Status.CRITICAL if change > limits.critical else Status.WARNING
    return replace(
        result, missing_rate_baseline=before, missing_rate_current=now, missing_status=status, missing_p_value=p_value
    )


def _psi_status(value: float, p_value: float, limits: Limits, alpha: Alpha, rows: int) -> tuple[Status, Reason | None]:
    value = round(value, _DIGITS)
    if value < limits.warning:
        return (Status.INCONCLUSIVE, reason("few_rows")) if alpha.too_few(rows) else (Status.STABLE, None)
    if not alpha.passes_psi(p_value):
        return Status.INCONCLUSIVE, reason("within_noise")
    return Status.CRITICAL if value >= limits.critical else Status.WARNING, None


def _vanishes_without_missing(result: ColumnResult, baseline: Counts, current: Counts, alpha: Alpha) -> bool:
    if (result.missing_share or 0.0) < _MISSING_MATTERS:
        return False
    if not (any(baseline.bins) and any(current.bins)):
        return True
    value = psi(baseline.bins, current.bins, result.smoothing)
    p_value = noise.psi_p_value(baseline.bins, current.bins)
    return _psi_status(value, p_value, result.psi_limits, alpha, current.rows)[0].severity is None


def _bin_table(
    result: ColumnResult,
    bins: Bins,
    baseline: Counts,
    current: Counts,
    before: Sequence[int],
    now: Sequence[int],
    points: Mapping[str, float],
) -> tuple[BinResult, ...]:
    found = terms(before, now, result.smoothing)
    table = [
        BinResult(label, *bins.bounds(index), before[index], now[index], *found[index], points.get(label))
        for index, label in enumerate(bins.labels)
        if before[index] or now[index]
    ]
    if baseline.missing or current.missing:
        shares = found[-1] if result.missing is MissingMode.SEPARATE else (None, None, 0.0)
        counts = baseline.missing, current.missing
        table.append(
            BinResult(MISSING, None, None, *counts, shares[0], shares[1], shares[2], points.get(MISSING), True)
        )
    return tuple(table)


def _points_shift(table: Sequence[BinResult], baseline_rows: int, current_rows: int) -> float | None:
    """The change in mean points. It is unknown if any row is in a bin without points."""
    if any(one.points is None for one in table):
        return None
    return math.fsum(
        (one.current_count / current_rows - one.baseline_count / baseline_rows) * (one.points or 0.0) for one in table
    )

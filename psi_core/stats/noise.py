"""Whether sampling noise can explain a difference between two samples."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, chdtri

from psi_core.stats.psi import psi

MIN_ROWS = 30
"""With fewer rows on either side, nothing is called stable."""


def psi_p_value(baseline: Sequence[int], current: Sequence[int]) -> float:
    """The larger of two chi-squared p-values, of PSI and of Pearson's statistic.

    Each is too eager on small samples, in different cases. PSI is taken with half-row smoothing whatever the
    user's, because a tiny stand-in share would pass for evidence.
    """
    occupied = [(before, now) for before, now in zip(baseline, current, strict=True) if before or now]
    if len(occupied) < 2:
        return 1.0
    m, n = sum(baseline), sum(current)
    pearson = sum((before * n - now * m) ** 2 / (before + now) for before, now in occupied) / (m * n)
    return float(chdtrc(len(occupied) - 1, min(psi(baseline, current) / (1 / m + 1 / n), pearson)))


def noise_level(baseline_rows: int, current_rows: int, bins: int, alpha: float) -> float:
    """The PSI that two samples of one population exceed with probability `alpha`."""
    return float(chdtri(bins - 1, alpha)) * (1 / baseline_rows + 1 / current_rows) if bins > 1 else 0.0


def rise_p_value(before: int, baseline_rows: int, now: int, current_rows: int) -> float:
    """Fisher's exact test that a rate rose. It gives 1 where the rate did not."""
    if now * baseline_rows <= before * current_rows:
        return 1.0
    hits, rows = before + now, baseline_rows + current_rows
    first = _log_choose(current_rows, now) + _log_choose(baseline_rows, before) - _log_choose(rows, hits)
    # Each further term of the tail follows from the last by a ratio; ten standard deviations on, they add nothing.
    k = np.arange(now, min(hits, current_rows, now + 5 * math.isqrt(hits) + 50), dtype=np.float64)
    ratios = (hits - k) * (current_rows - k) / ((k + 1) * (baseline_rows - hits + k + 1))
    return min(1.0, math.exp(first) * (1 + float(np.cumprod(ratios).sum())))


def change_p_value(before: int, baseline_rows: int, now: int, current_rows: int) -> float:
    """Fisher's exact test that a rate moved either way."""
    rise = rise_p_value(before, baseline_rows, now, current_rows)
    return min(1.0, 2 * min(rise, rise_p_value(now, current_rows, before, baseline_rows)))


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

"""Categories that an export has begun to write in another way, such as `APP` or `app.` for `app`.

The engines count a new spelling of a value that the bins list. Here the rest are joined: those of segments, and of
values that only the baseline's counts name.
"""

from dataclasses import replace

from psi_core.privacy import FEWEST_ROWS
from psi_core.stats.baseline import Baseline
from psi_core.stats.binning.bins import CategoricalBins
from psi_core.stats.names import KnownValues
from psi_core.stats.profile import COMMON_SHARE, Counts, Profile, segment_name, segment_value

Spellings = dict[str, dict[str, str]]
"""By column, the known value that each new spelling stands for."""


def spellings_to_tell(baseline: Baseline, profile: Profile) -> Spellings:
    """Those that an engine has joined and that have become common: among all rows, or among those of their bin."""
    found: Spellings = {}
    for name, bins in baseline.binning.columns.items():
        before, now = baseline.profile.column(name), profile.column(name)
        if isinstance(bins, CategoricalBins) and before and now:
            for new, known in bins.spelt_anew(now.respelt).items():
                usual = before.respelt.get(new, 0) * now.rows / max(before.rows, 1)
                common = min(COMMON_SHARE * now.rows, now.with_missing[bins.index[known]] / 2)
                if now.respelt[new] >= 2 * usual + max(FEWEST_ROWS, common):
                    found.setdefault(name, {})[new] = known
    return found


def new_spellings(baseline: Baseline, profile: Profile) -> Spellings:
    found: Spellings = {}
    for name, bins in baseline.binning.columns.items():
        before, now = baseline.profile.column(name), profile.column(name)
        if isinstance(bins, CategoricalBins) and before and now and now.others:
            found[name] = KnownValues.apart([*set(before.others).union(*bins.groups)]).spelt_anew(list(now.others))
    for name in baseline.binning.segments:
        values, known = (
            [segment_value(found, name) for found in side.segments(name)] for side in (profile, baseline.profile)
        )
        found[name] = KnownValues.apart(known).spelt_anew(values) | found.get(name, {})
    return {name: spellings for name, spellings in found.items() if spellings}


def as_known(baseline: Baseline, profile: Profile, spellings: Spellings) -> Profile:
    """The profile that the known spellings would have given."""
    if not spellings:
        return profile
    renamed = {
        segment_name(name, new): segment_name(name, known)
        for name in baseline.binning.segments
        for new, known in spellings.get(name, {}).items()
    }
    counts = {segment: dict(columns) for segment, columns in profile.counts.items()}
    for columns in counts.values():
        for name in spellings.keys() & columns.keys():
            if isinstance(bins := baseline.binning.columns[name], CategoricalBins):
                columns[name] = _moved(columns[name], bins, spellings[name])
    return replace(profile, counts=counts).renamed(renamed)


def _moved(counts: Counts, bins: CategoricalBins, spellings: dict[str, str]) -> Counts:
    rows, others = list(counts.bins), dict(counts.others)
    for new, known in spellings.items():
        held, at = others.pop(new, 0), bins.index.get(known, len(bins.groups))
        rows[-1] -= held
        rows[at] += held
        if held and bins.shared[at]:
            others[known] = others.get(known, 0) + held
    return replace(counts, bins=tuple(rows), others=others)

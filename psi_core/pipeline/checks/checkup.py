"""What `psi check` finds out about a monitor, without storing anything."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

from psi_core.config.monitor import Era, Monitor
from psi_core.engine.counting import count
from psi_core.engine.outcomes import count_outcomes
from psi_core.errors import InputError, PsiError, no_such_column
from psi_core.periods import Period
from psi_core.pipeline.baselines.development import (
    covers_named_columns,
    development_snapshot,
    find,
    fit,
    pointing_at_line,
    refuse_changed_data,
)
from psi_core.pipeline.baselines.recipes import development_recipe
from psi_core.pipeline.files.ownership import refuse_other_monitor
from psi_core.pipeline.outcomes.judging import maturing_with, outcome_snapshot
from psi_core.pipeline.runtime import Runtime
from psi_core.sources.base import Snapshot, match_columns
from psi_core.stats.baseline import Baseline
from psi_core.stats.binning.bins import MISSING, NumericBins
from psi_core.stats.binning.documented import refuse_unfit_labels
from psi_core.stats.judge import points_by_label
from psi_core.stats.profile import ALL_ROWS, Counts, Profile
from psi_core.stats.rolling import counting_bins
from psi_core.stats.scores.cutoffs import with_cutoffs
from psi_core.stats.settings import ColumnSettings, Method


def checkup(runtime: Runtime, monitor: Monitor) -> Iterator[str]:
    """Lines to show, as they are found. A fault is raised."""
    refuse_other_monitor(runtime.store, monitor)
    period = monitor.calendar.last_complete(runtime.clock())
    era = monitor.era(period)
    baseline = yield from _baseline(runtime, monitor, era)
    kinds = [bins.kind for bins in baseline.binning.columns.values()]
    yield "Columns: " + ", ".join(f"{kinds.count(kind)} {kind}" for kind in dict.fromkeys(kinds)) + "."
    yield from (f"Skipped {name}: {cause}." for name, cause in baseline.skipped.items())
    yield from _advice(baseline, era.method)

    source = runtime.source_of(monitor, period)
    snapshot = source.snapshot(None if source.overwritten else [period])
    with pointing_at_line(monitor):
        with_cutoffs(baseline.binning, era.method)  # It refuses a cut-off on a column that has none.
        rows = sum(part.rows for part in snapshot.parts([]))
        available, wanted = (
            snapshot.columns(),
            [*counting_bins(baseline, era.method).columns, *baseline.binning.segments],
        )
        held = match_columns(available, wanted)
        if available and (absent := [name for name in wanted if name not in held]):
            raise no_such_column(absent[0], snapshot.label, available)
        if baseline.is_only_a_table:
            yield from _table_against(baseline, snapshot if rows else source.snapshot())
    yield f"Source: {snapshot.label} has {rows:,} rows for {monitor.calendar.title(period)}, the last complete period."

    for matured in maturing_with(monitor, period, runtime.clock()):
        if monitor.era(matured) is era:
            yield _outcomes(runtime, monitor, matured, baseline)

    quality = era.settings.quality
    if quality.expectations or quality.suite:
        from psi_core.quality.expectations import load_expectations

        yield f"Expectations: {len(load_expectations(monitor, quality))}."


def _outcomes(runtime: Runtime, monitor: Monitor, period: Period, baseline: Baseline) -> str:
    snapshot = outcome_snapshot(runtime, monitor, period)
    with pointing_at_line(monitor):
        counts = count_outcomes(snapshot, baseline, monitor.era(period).method)
    rows = f"{counts.with_outcome[ALL_ROWS]:,} of {counts.total_rows:,} rows"
    return f"Outcomes: {rows} have one in {monitor.calendar.title(period)}, the last period that has matured."


def _baseline(runtime: Runtime, monitor: Monitor, era: Era) -> Generator[str, None, Baseline]:
    recipe = development_recipe(monitor, era)
    if era.saved:
        yield f"Baseline: {era.saved.baseline.profile.total_rows:,} rows, saved in {recipe.origin}."
        return era.saved.baseline
    stored = find(runtime, recipe)
    if stored is None or not covers_named_columns(runtime, monitor, era, stored):
        snapshot = development_snapshot(runtime, monitor, era)
        refuse_changed_data(runtime, recipe, snapshot)
        fitted = fit(monitor, era, snapshot)
        yield f"Baseline: {fitted.profile.total_rows:,} rows from {recipe.origin}. The next run will store it."
        if not fitted.documented and (partial := _in_only_some_files(snapshot, list(fitted.binning.columns))):
            yield f"Advice: some of its files lack a column, whose values count as missing ({', '.join(partial)})."
        return fitted
    yield f"Baseline: {stored.rows:,} rows from {recipe.origin}, stored as {stored.version}."
    try:
        if _has_changed(runtime, monitor, era, stored.baseline):
            yield f"Note: its data has changed since. `psi baseline refit {monitor.name}` would fit a new version."
    except PsiError as error:
        yield f"Note: its data cannot be read now, and runs do not need it: {error}"
    return stored.baseline


def _table_against(baseline: Baseline, snapshot: Snapshot) -> Iterator[str]:
    [profile] = count(snapshot, [baseline.binning])
    refuse_unfit_labels(baseline, profile, snapshot.label)
    for name, bins in baseline.binning.columns.items():
        counts = profile.column(name)
        ranges = counts.bins[: len(bins.range_labels)] if counts and isinstance(bins, NumericBins) else ()
        if len(ranges) > 2 and sum(map(bool, ranges)) == 1:
            yield f"Advice: all rows are in one of the table's ranges, so check their scale ({name})."


def _in_only_some_files(snapshot: Snapshot, columns: Sequence[str]) -> list[str]:
    held = {frozenset(part.held(columns)) for part in snapshot.parts(columns) if part.rows}
    return [name for name in columns if not all(name in some for some in held)]


def _has_changed(runtime: Runtime, monitor: Monitor, era: Era, baseline: Baseline) -> bool:
    snapshot = development_snapshot(runtime, monitor, era)
    if baseline.documented:
        return fit(monitor, era, snapshot) != baseline
    (now,) = count(snapshot, [baseline.binning])
    if not now.total_rows:
        raise InputError("it has no rows.")
    return _binned(now) != _binned(baseline.unweighted)


def _binned(profile: Profile) -> dict[str, Counts]:
    return {name: replace(counts, cells=None, total=None) for name, counts in profile.counts[ALL_ROWS].items()}


def _advice(baseline: Baseline, method: Method) -> Iterator[str]:
    found: dict[str, list[str]] = defaultdict(list)
    for name in baseline.binning.columns:
        for advice, subject in _doubts(name, baseline, method.column(name)):
            found[advice].append(subject)
    return (f"Advice: {advice} ({', '.join(subjects)})." for advice, subjects in found.items())


def _doubts(name: str, baseline: Baseline, settings: ColumnSettings) -> Iterator[tuple[str, str]]:
    bins, counts = baseline.binning.columns[name], baseline.profile.counts[ALL_ROWS][name]
    if isinstance(bins, NumericBins):
        fitted = not (settings.fit.edges or baseline.documented)
        if fitted and bins.nominal < 5:
            yield "fewer than 5 bins can hide a shift", name
        if fitted and bins.nominal > 20:
            yield "more than 20 bins add noise to PSI", name
        if bins.hides_spread(counts):
            yield "all of the baseline is in one bin, so check the scale of `edges`", name
    elif settings.fit.groups:
        empty = (label for label, rows in zip(bins.group_labels, counts.bins, strict=False) if not rows)
        yield from (("no value of the baseline is in a group", f"{group} of {name}") for group in empty)
    if settings.psi_thresholds(bins.nominal).warning >= 5:
        yield "PSI hardly ever reaches 5, and its thresholds are not percents", name
    if points := points_by_label(bins, settings.points or {}):
        for label, rows in zip((*bins.labels, MISSING), counts.with_missing, strict=True):
            if rows and label not in points:
                yield "there is no points shift while a bin has no points", f"{label} of {name}"

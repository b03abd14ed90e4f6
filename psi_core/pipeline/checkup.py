"""What `psi check` finds out about a monitor, without storing anything."""

from collections.abc import Generator, Iterator

from psi_core.config.monitor import Era, Monitor
from psi_core.engine.counting import count
from psi_core.errors import InputError, PsiError, no_such_column
from psi_core.pipeline import baselines
from psi_core.pipeline.runtime import Runtime
from psi_core.sources.base import match_columns
from psi_core.stats.baseline import Baseline
from psi_core.stats.bins import MISSING, NumericBins
from psi_core.stats.judge import points_by_label
from psi_core.stats.profile import ALL_ROWS
from psi_core.stats.settings import Method


def checkup(runtime: Runtime, monitor: Monitor) -> Iterator[str]:
    """Lines to show, as they are found. A fault is raised."""
    period = monitor.calendar.last_complete(runtime.clock())
    era = monitor.era(period)
    baseline = yield from _baseline(runtime, monitor, era)
    kinds = [bins.kind for bins in baseline.binning.columns.values()]
    yield "Columns: " + ", ".join(f"{kinds.count(kind)} {kind}" for kind in dict.fromkeys(kinds)) + "."
    yield from (f"Skipped {name}: {why}." for name, why in baseline.skipped.items())
    yield from _advice(baseline, era.method)

    source = runtime.source(monitor, era.settings.source)
    snapshot = source.snapshot(None if source.overwritten else [period])
    with baselines.pointing_at_line(monitor):
        rows = sum(part.rows for part in snapshot.parts([]))
        available, wanted = snapshot.columns(), [*baseline.binning.columns, *baseline.binning.segments]
        held = match_columns(available, wanted)
        if available and (absent := [name for name in wanted if name not in held]):
            raise no_such_column(absent[0], snapshot.label, available)
    yield f"Source: {snapshot.label} has {rows:,} rows for {monitor.calendar.title(period)}, the last complete period."

    quality = era.settings.quality
    if quality.expectations or quality.suite:
        from psi_core.quality.expectations import load_rules

        yield f"Expectations: {len(load_rules(monitor, quality))}."


def _baseline(runtime: Runtime, monitor: Monitor, era: Era) -> Generator[str, None, Baseline]:
    recipe = baselines.development_recipe(monitor, era)
    stored = baselines.find(runtime, recipe)
    if stored is None:
        fitted = baselines.fit(monitor, era, baselines.development_snapshot(runtime, monitor, era))
        yield f"Baseline: {fitted.profile.total_rows:,} rows from {recipe.origin}. The first run will store it."
        return fitted
    yield f"Baseline: {stored.rows:,} rows from {recipe.origin}, stored as {stored.version}."
    try:
        if _has_changed(runtime, monitor, era, stored.baseline):
            yield f"Note: its data has changed since. `psi baseline refit {monitor.name}` would fit a new version."
    except PsiError as error:
        yield f"Note: its data cannot be read now, and runs do not need it: {error}"
    return stored.baseline


def _has_changed(runtime: Runtime, monitor: Monitor, era: Era, baseline: Baseline) -> bool:
    snapshot = baselines.development_snapshot(runtime, monitor, era)
    if baseline.documented:
        return baselines.fit(monitor, era, snapshot) != baseline
    (now,) = count(snapshot, [baseline.binning])
    if not now.total_rows:
        raise InputError("it has no rows.")
    return now.counts != baseline.profile.counts


def _advice(baseline: Baseline, method: Method) -> Iterator[str]:
    few, many, unpointed = [], [], []
    for name, bins in baseline.binning.columns.items():
        settings = method.column(name)
        if isinstance(bins, NumericBins) and not (settings.fit.edges or baseline.documented):
            few += [name] * (bins.nominal < 5)
            many += [name] * (bins.nominal > 20)
        points, counts = points_by_label(bins, settings.points or {}), baseline.profile.counts[ALL_ROWS][name]
        used = zip((*bins.labels, MISSING), (*counts.bins, counts.missing), strict=True)
        unpointed += [f"{label} of {name}" for label, rows in used if points and rows and label not in points]
    if unpointed:
        yield f"Advice: there is no points shift while a bin has no points ({', '.join(unpointed)})."
    if few:
        yield f"Advice: fewer than 5 bins can hide a shift ({', '.join(few)})."
    if many:
        yield f"Advice: more than 20 bins add noise to PSI ({', '.join(many)})."

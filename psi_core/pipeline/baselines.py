"""The baselines in force for a period: found in the store, or fitted and stored on demand."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from psi_core.config.document import without_secrets
from psi_core.config.monitor import Era, Monitor
from psi_core.engine.counting import count
from psi_core.engine.fit import fit_development, fit_rolling
from psi_core.errors import ColumnError, InputError
from psi_core.periods import Period
from psi_core.pipeline.runtime import Runtime
from psi_core.pipeline.scorecard_table import read_table
from psi_core.pipeline.timing import is_ready, rolling_window
from psi_core.sources.base import Snapshot
from psi_core.sources.opening import open_path
from psi_core.sources.spans import joined
from psi_core.stats.baseline import Baseline, BaselineKind
from psi_core.stats.profile import ALL_ROWS
from psi_core.stats.psi import psi
from psi_core.store.baselines import Recipe, StoredBaseline, add_baseline, find_baseline, latest_of_origin
from psi_core.store.codec import digest

_SAME_DATA = 0.01
"""A PSI that a few late rows stay under."""


def baselines_for(runtime: Runtime, monitor: Monitor, period: Period) -> dict[BaselineKind, StoredBaseline]:
    development = development_baseline(runtime, monitor, period)
    rolling = rolling_baseline(runtime, monitor, period, development)
    return {one.recipe.kind: one for one in (development, rolling) if one}


def development_baseline(
    runtime: Runtime, monitor: Monitor, period: Period, refit: str | None = None
) -> StoredBaseline:
    """`refit` is a reason to fit a new version although one is stored."""
    era = monitor.era(period)
    recipe = development_recipe(monitor, era)
    if refit is None and (stored := find(runtime, recipe)):
        return stored
    window = era.settings.baseline.window
    if window and runtime.clock() < monitor.calendar.midnight(window.end) + monitor.settings.wait.delay:
        raise InputError(f"{monitor.name}: the development baseline's window, to {window.end}, is not complete yet.")
    snapshot = development_snapshot(runtime, monitor, era)
    if refit is None:
        refuse_changed_data(runtime, recipe, snapshot)
    return _keep(runtime, recipe, fit(monitor, era, snapshot), snapshot, refit)


def refuse_changed_data(runtime: Runtime, recipe: Recipe, snapshot: Snapshot) -> None:
    """New settings need a new fit. On a file that has been overwritten since, that would make any drift vanish."""
    with runtime.store.reading() as connection:
        earlier = latest_of_origin(connection, recipe)
    if earlier is None or earlier.baseline.documented:
        return
    (now,) = count(snapshot, [earlier.baseline.binning])
    for name, counts in now.counts.get(ALL_ROWS, {}).items():
        before = earlier.baseline.profile.counts[ALL_ROWS][name]
        if (moved := psi((*before.bins, before.missing), (*counts.bins, counts.missing))) >= _SAME_DATA:
            raise InputError(
                f"{recipe.monitor}: the new settings need a new development baseline, but its data ({recipe.origin}) "
                f'is not what it was on {earlier.created_at:%Y-%m-%d}: "{name}" differs by PSI {moved:.3f}. Restore '
                f"the data, undo the edit, or accept it with `psi baseline refit {recipe.monitor} --reason WHY`."
            )


def rolling_baseline(
    runtime: Runtime, monitor: Monitor, period: Period, development: StoredBaseline, refit: str | None = None
) -> StoredBaseline | None:
    """None if there is to be no rolling baseline, or its window has no rows, or rows may still be on their way."""
    era, recipe = monitor.era(period), rolling_recipe(monitor, period, development)
    if recipe is None:
        return None
    if refit is None and (stored := find(runtime, recipe)):
        return stored
    if not is_ready(runtime, monitor, rolling_window(monitor, period)[-1]):
        return None
    snapshot = runtime.source(monitor, era.settings.source).snapshot(recipe.spans)
    with pointing_at_line(monitor):
        fitted = fit_rolling(snapshot, era.method, development.baseline)
    return _keep(runtime, recipe, fitted, snapshot, refit) if fitted and fitted.binning.columns else None


def development_recipe(monitor: Monitor, era: Era) -> Recipe:
    settings = era.settings.baseline
    spans = (settings.window,) if settings.window else ()
    source = settings.source
    data = settings.table or (source and (source.path or source.table or source.query))
    words = [without_secrets(data, "path") if data else "", _in_words(spans) if spans else ""]
    made_of = [data, settings.rows, spans, monitor.settings.timezone if spans else None, era.method.binning()]
    return _recipe(monitor, BaselineKind.DEVELOPMENT, spans, ", ".join(filter(None, words)), made_of)


def rolling_recipe(monitor: Monitor, period: Period, development: StoredBaseline) -> Recipe | None:
    spans = tuple(joined(rolling_window(monitor, period)))
    made_of = [spans, monitor.settings.timezone, development.version]
    return _recipe(monitor, BaselineKind.ROLLING, spans, _in_words(spans), made_of) if spans else None


def development_snapshot(runtime: Runtime, monitor: Monitor, era: Era) -> Snapshot:
    settings = era.settings.baseline
    if settings.table:
        return open_path(str(monitor.folder / settings.table))
    source = runtime.source(monitor, settings.source or era.settings.source)
    return source.snapshot([settings.window] if settings.window else None)


def fit(monitor: Monitor, era: Era, snapshot: Snapshot) -> Baseline:
    settings = era.settings
    with pointing_at_line(monitor):
        if settings.baseline.table:
            return read_table(snapshot, era.method, settings.baseline.rows)
        times = [source.time_column for source in (settings.source, settings.baseline.source) if source]
        during = f" from {_in_words([window])}" if (window := settings.baseline.window) else ""
        return fit_development(snapshot, era.method, [name for name in times if name], during)


def find(runtime: Runtime, recipe: Recipe) -> StoredBaseline | None:
    with runtime.store.reading() as connection:
        return find_baseline(connection, recipe)


@contextmanager
def pointing_at_line(monitor: Monitor) -> Iterator[None]:
    """Gives an error about a column the line of the monitor file that names it."""
    try:
        yield
    except ColumnError as error:
        raise monitor.document.error_at_word(error.column, str(error)) from None


def _keep(runtime: Runtime, recipe: Recipe, fitted: Baseline, snapshot: Snapshot, refit: str | None) -> StoredBaseline:
    fingerprint = snapshot.fingerprint()
    with runtime.store.writing(recipe.monitor) as connection:
        return add_baseline(connection, recipe, fitted, fingerprint, runtime.clock(), refit)


def _recipe(monitor: Monitor, kind: BaselineKind, spans: tuple[Period, ...], origin: str, made_of: object) -> Recipe:
    window = f"{spans[0].start:%Y%m%d}-{spans[-1].end:%Y%m%d}-" if spans else ""
    return Recipe(monitor.name, kind, f"{kind}-{window}{digest(made_of)[:10]}", origin, spans)


def _in_words(spans: Sequence[Period]) -> str:
    return " and ".join(f"{span.start} to {span.end}" for span in spans)

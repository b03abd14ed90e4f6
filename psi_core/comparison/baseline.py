"""Fitting a baseline, saving and loading it, and comparing data with it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from psi_core.columns.times import TimeColumn
from psi_core.comparison.periods import PeriodComparison
from psi_core.comparison.results import Comparison
from psi_core.engine.by_period import count_by_period
from psi_core.engine.counting import column_names, count
from psi_core.engine.fit import fit_development
from psi_core.engine.outcomes import baseline_outcomes, count_outcomes, count_outcomes_by_period
from psi_core.errors import InputError
from psi_core.pipeline.baselines.scorecard_table import is_table, read_table
from psi_core.sources.base import Snapshot
from psi_core.sources.memory import LONE_COLUMN, MemorySnapshot
from psi_core.sources.opening import open_path
from psi_core.stats.baseline import Baseline
from psi_core.stats.binning.documented import refuse_unfit_labels
from psi_core.stats.names import column_key
from psi_core.stats.profile import Profile, sum_of
from psi_core.stats.scores.cutoffs import with_cutoffs
from psi_core.stats.settings import Method
from psi_core.wording import translatable
from psi_core.wording.language import ENGLISH

if TYPE_CHECKING:
    from psi_core.config.saved_baseline import SavedBaseline

_NEW_COLUMN = translatable("not in the baseline")


@dataclass(frozen=True)
class _Settings:
    """The keyword options, checked."""

    options: dict[str, Any] = field(default_factory=dict)
    method: Method = field(default_factory=Method)
    reading: Mapping[str, Any] = field(default_factory=dict)
    time: TimeColumn | None = None
    """Given if the current data is to be split into periods."""

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> _Settings:
        if not options:  # Importing pydantic takes as long as a small comparison.
            return cls()
        from psi_core.config.options import plain_options, split_options

        return cls(plain_options(options), *split_options(options))


@dataclass(frozen=True, repr=False)
class FittedBaseline:
    """A baseline's bins and counts, and the settings that it was fitted with. It holds no rows."""

    _baseline: Baseline
    _settings: _Settings
    _label: str = "the baseline"

    def compare(self, current: Any, **options: Any) -> Any:
        """What `psi_core.compare` gives for the rows that this was fitted on.

        `options` go over those of the fit. They may be any that leave the bins alone, such as `thresholds`,
        `cutoffs`, `time_column` and `schedule`.
        """
        settings = self._settings
        if options:
            from psi_core.config.monitor import overlay

            settings = _Settings.of(overlay(settings.options, options))
            _refuse_time_without_schedule(options, settings)
            if settings.method.weight != self._settings.method.weight:
                raise InputError(f"{self._label} was fitted with another `weight`. Leave it out, or fit again.")
            self._saved().refuse_other_fit(settings.method, settings.options.get("time_column"))
        only, *others = self._baseline.binning.columns
        return _compared(self._baseline, _open_current(current, LONE_COLUMN if others else only, settings), settings)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes JSON that `psi_core.load`, `psi compare` and a monitor's `baseline: {saved: ...}` read."""
        from psi_core.reports.writers.saving import save, suffix_of

        suffix_of(Path(path), (".json",))
        save(Path(path).expanduser(), self._saved().as_json())

    def _saved(self) -> SavedBaseline:
        from psi_core.config.saved_baseline import SavedBaseline

        return SavedBaseline(self._baseline, self._settings.options, self._label)

    def __repr__(self) -> str:
        baseline, method = self._baseline, self._settings.method
        names = [f"{name} (score)" if name in method.scores else name for name in baseline.binning.columns]
        size = "shares" if baseline.notional else f"{baseline.unweighted.total_rows:,} rows"
        skipped = [f"Skipped {name}: {why}." for name, why in baseline.skipped.items()]
        return "\n".join([f"A baseline of {size}: {ENGLISH.some_of(names, 20)}.", *skipped])


def fit(baseline: Any, **options: Any) -> FittedBaseline:
    """Fits bins once, for many comparisons. It takes the data and the `options` that `compare` takes."""
    return _fitted(baseline, _Settings.of(options))


def load(path: str | os.PathLike[str]) -> FittedBaseline:
    """Reads what `FittedBaseline.save` wrote."""
    from psi_core.config.saved_baseline import SavedBaseline

    saved = SavedBaseline.read(Path(path).expanduser())
    return FittedBaseline(saved.baseline, _Settings.of(saved.settings), saved.label)


def compare(baseline: Any, current: Any, **options: Any) -> Any:
    """PSI and missing rates of `current` against `baseline`: a `Comparison`, or with `schedule` a `PeriodComparison`.

    Each is a DataFrame, an Arrow table, an array, or the path of a file, glob or folder. The baseline may also be
    what `fit` gives, the path of a saved one, or a table of bins, such as `psi baseline export` writes.

    `options` are a monitor file's keys about the method (`scores`, `features`, `columns`, `segments`, `thresholds`
    ...), a column's keys, which then apply to every column (`bins`, `binning`, `missing`, `smoothing` ...), the
    keys of a source that say how to read a file (`encoding` ...), and those about periods (`time_column`, `schedule`,
    `time_format`, `timezone`).
    """
    if isinstance(baseline, str | os.PathLike) and _is_saved(baseline):
        baseline = load(baseline)
    if isinstance(baseline, FittedBaseline):
        return baseline.compare(current, **options)
    settings = _Settings.of(options)
    _refuse_time_without_schedule(options, settings)
    now = _open_current(current, _lone_name(baseline), settings)  # A missing file need not wait for the fit.
    return _compared(_fitted(baseline, settings)._baseline, now, settings)


def _fitted(data: Any, settings: _Settings) -> FittedBaseline:
    snapshot, method = _open(data, "baseline", _lone_name(data), settings), settings.method
    if is_table(snapshot):
        return FittedBaseline(read_table(snapshot, method, None), settings)
    fitted = fit_development(snapshot, method, list(filter(None, [settings.options.get("time_column")])))
    if method.outcome:
        fitted = replace(fitted, outcomes=baseline_outcomes(snapshot, fitted, method))
    return FittedBaseline(
        replace(fitted, profile=replace(fitted.profile, column_names=column_names(snapshot))), settings
    )


def _compared(baseline: Baseline, now: Snapshot, settings: _Settings) -> Comparison | PeriodComparison:
    method, binning = settings.method, with_cutoffs(baseline.binning, settings.method)
    has_outcomes = _has_outcomes(baseline, now, method)
    if settings.time:
        profiles, undated = count_by_period(now, binning, settings.time)
        baseline = _checked_against(baseline, sum_of(profiles.values()), now, settings)
        compared = PeriodComparison.of(baseline, profiles, method, undated)
        counts = count_outcomes_by_period(now, baseline, method, settings.time) if has_outcomes else {}
        periods = {key: result.with_outcomes(baseline, counts.get(key)) for key, result in compared.periods.items()}
        return replace(compared, periods=periods)
    [profile] = count(now, [binning])
    result = Comparison.of(_checked_against(baseline, profile, now, settings), profile, method)
    return result.with_outcomes(baseline, count_outcomes(now, baseline, method) if has_outcomes else None)


def _has_outcomes(baseline: Baseline, now: Snapshot, method: Method) -> bool:
    """Fresh data may lack the outcome. If the baseline does too, its name is wrong, and counting says so."""
    return bool(method.outcome) and (any(map(method.is_outcome, now.columns())) or not baseline.outcomes_for(method))


def _checked_against(baseline: Baseline, profile: Profile, now: Snapshot, settings: _Settings) -> Baseline:
    """Refuses a table of bins that does not fit the current data, and lists that data's new columns as skipped."""
    if baseline.is_only_a_table:
        refuse_unfit_labels(baseline, profile, now.label)
    time_column = settings.options.get("time_column")
    known = [*baseline.binning.columns, *(baseline.profile.column_names or ()), *settings.method.exclude]
    skipped = dict(baseline.skipped)
    # A file that has lost its header has a customer's values as names, and none of the baseline's columns.
    if any(map(profile.column, baseline.binning.columns)):
        passed_over = set(map(column_key, known))
        skipped |= {
            name: _NEW_COLUMN
            for name in column_names(now)
            if column_key(name) not in passed_over and not settings.method.is_outcome(name)
        }
    return replace(baseline, skipped={name: why for name, why in skipped.items() if name != time_column})


def _refuse_time_without_schedule(options: Mapping[str, Any], settings: _Settings) -> None:
    if options.get("time_column") and not settings.time:
        raise InputError("`time_column` needs `schedule`: daily, weekly, monthly or quarterly.")


def _is_saved(path: str | os.PathLike[str]) -> bool:
    """Whether a path is that of a saved baseline, and not of rows in JSON."""
    if (file := Path(path).expanduser()).suffix.lower() != ".json":
        return False
    from psi_core.config.saved_baseline import starts_as_saved

    return starts_as_saved(file)


def _lone_name(baseline: Any) -> str:
    return str(name) if isinstance(name := getattr(baseline, "name", None), str | int) else LONE_COLUMN


def _open_current(data: Any, lone_name: str, settings: _Settings) -> Snapshot:
    if is_table(now := _open(data, "current", lone_name, settings)):
        raise InputError(
            f"{now.label} is a table of bins, which can only be the baseline. Give it first, then the rows."
        )
    return now


def _open(data: Any, side: str, lone_name: str, settings: _Settings) -> Snapshot:
    if not isinstance(data, str | os.PathLike):
        return MemorySnapshot(data, f"the {side} data", lone_name)
    if _is_saved(data):
        raise InputError(f"{data} is a saved baseline, and holds no rows. Give it as the first argument of `compare`.")
    return open_path(os.fspath(data), settings.reading)

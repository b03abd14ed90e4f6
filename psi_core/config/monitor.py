"""A monitor: its file's settings, and those in force for each period."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from psi_core.config.base import Many, SettingsBlock
from psi_core.config.baseline import DEVELOPMENT_KEYS, BaselineSettings
from psi_core.config.document import Document
from psi_core.config.method import MethodOptions
from psi_core.config.notify import NotifySettings
from psi_core.config.outcomes import OutcomeSettings
from psi_core.config.problems import Location, describe
from psi_core.config.quality import QualitySettings
from psi_core.config.running import AirflowSettings, Wait
from psi_core.config.selection import plain_path, reading, selection
from psi_core.config.source import SourceSettings, TimeZone
from psi_core.errors import InputError
from psi_core.periods import Calendar, Period, Schedule, Weekday
from psi_core.stats.holidays import Holidays, day_or_place
from psi_core.stats.settings import Method, Side

if TYPE_CHECKING:
    from psi_core.config.saved_baseline import SavedBaseline


class PeriodSettings(MethodOptions):
    """The keys that decide a period's results, and that `changes` can change."""

    source: SourceSettings
    baseline: BaselineSettings
    engine: str | None = None
    """Short for `source.engine`."""
    quality: QualitySettings = QualitySettings()
    holidays: Many[Annotated[date | str, BeforeValidator(day_or_place)]] = ()
    """Days off: a country such as CN, a subdivision such as GB-ENG, or a list of these and of your own dates."""
    outcome: OutcomeSettings | None = None
    """What the scores predict, which is known some periods later. It is never a feature."""

    @model_validator(mode="before")
    @classmethod
    def _engine_of_source(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("engine") and isinstance(data.get("source"), dict):
            return data | {"source": {"engine": data["engine"]} | data["source"]}
        return data


class Change(SettingsBlock):
    """Any other key holds new settings, as at the top of the file."""

    model_config = ConfigDict(extra="allow")

    since: date = Field(alias="from")
    """It applies to the periods that start on or after this day."""
    reason: str = ""


class MonitorFile(NotifySettings, PeriodSettings):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=100)
    schedule: Schedule
    week_start: Weekday = Weekday.MONDAY
    timezone: TimeZone = "UTC"
    description: str = ""
    wait: Wait = Wait()
    airflow: AirflowSettings = AirflowSettings()
    report: str | None = None
    """Where each run writes its report: an .html or .xlsx path, relative to this file, that may hold {start}."""
    changes: tuple[Change, ...] = ()

    @field_validator("report")
    @classmethod
    def _report_path(cls, path: str | None) -> str | None:
        try:
            if path is None or path.format(start=date.min, end=date.min).lower().endswith((".html", ".xlsx")):
                return path
        except LookupError, ValueError, AttributeError:
            pass
        raise ValueError("expected a path such as reports/{start}.html or reports/{start:%Y%m}.xlsx")

    @model_validator(mode="after")
    def _distinct_dates(self) -> Self:
        if len({change.since for change in self.changes}) < len(self.changes):
            raise ValueError("two of `changes` have the same `from`: merge them")
        return self


@dataclass(frozen=True)
class Era:
    """The settings in force from one change to the next."""

    settings: PeriodSettings
    source_at_baseline: SourceSettings
    """The monitor's source as its development baseline knows it. A later move of production leaves it alone."""
    since: date = date.min
    reason: str = ""
    baseline_since: date = date.min
    """When its development baseline came into force."""
    saved: SavedBaseline | None = None
    """The content of the file that `baseline.saved` names."""

    @cached_property
    def method(self) -> Method:
        weight = self.saved.settings.get("weight") if self.saved else self.settings.baseline.weight
        return replace(self.settings.method(), weight=weight)

    @cached_property
    def holidays(self) -> Holidays:
        return Holidays.of(self.settings.holidays)

    @property
    def baseline_source(self) -> SourceSettings | None:
        """Where the development baseline's rows are. A saved baseline, or a table of bins alone, has none."""
        baseline = self.settings.baseline
        return baseline.source or self.source_at_baseline if baseline.has_rows else None

    @cached_property
    def baseline_selection(self) -> list[Any]:
        if self.saved:
            return [self.saved.checksum]
        baseline, source = self.settings.baseline, self.baseline_source
        table = [plain_path(baseline.table), *filter(None, [baseline.sheet])] if baseline.table else []
        return [*([selection(source)] if source else []), *table, baseline.window]

    @property
    def baseline_reading(self) -> dict[str, Any]:
        of_table = {f"table {key}": value for key, value in self.settings.baseline.table_reading.items()}
        return of_table | (reading(self.baseline_source) if self.baseline_source else {})

    @cached_property
    def rows(self) -> list[Any]:
        """What selects the rows of its periods and of its development baseline."""
        return [selection(self.settings.source), self.baseline_selection]


@dataclass(frozen=True)
class Monitor:
    document: Document
    settings: MonitorFile
    eras: tuple[Era, ...]

    @classmethod
    def from_document(cls, document: Document) -> Monitor:
        settings = document.validate(MonitorFile, document.data)
        current = {key: value for key, value in document.data.items() if key in PeriodSettings.model_fields}
        runs = [[_era(document, current)]]  # Each run of eras shares a `baseline` block's window, source or table.
        for number, change in sorted(enumerate(settings.changes), key=lambda pair: pair[1].since):
            current = _changed(current, new := change.model_extra or {})
            changed = _era(document, current, ("changes", number))
            if isinstance(new.get("baseline"), dict) and new["baseline"].keys() & DEVELOPMENT_KEYS:
                runs.append([])
            runs[-1].append(replace(changed, since=change.since, reason=change.reason))
        eras = _with_baselines(runs)
        for era in eras:
            refresh, order = era.settings.baseline.refresh, list(Schedule)
            if refresh and refresh.every and order.index(refresh.every) < order.index(settings.schedule):
                problem = f"a {settings.schedule} monitor cannot refresh its baseline {refresh.every}."
                raise document.error(("baseline", "refresh", "every"), problem)
        return cls(document, settings, tuple(eras))

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def folder(self) -> Path:
        return self.document.path.parent

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(self.settings.schedule, ZoneInfo(self.settings.timezone), self.settings.week_start)

    def era(self, period: Period) -> Era:
        return next(era for era in reversed(self.eras) if era.since <= period.start)


def _era(document: Document, data: dict[str, Any], within: Location = ()) -> Era:
    """With a saved baseline, the monitor starts from the settings that it was fitted with."""
    settings = document.validate(PeriodSettings, data, within)
    if not settings.baseline.saved:
        return Era(settings, settings.source)
    from psi_core.config.saved_baseline import SavedBaseline  # It needs NumPy, which parsing a DAG otherwise does not.

    try:
        saved = SavedBaseline.read(document.path.parent / settings.baseline.saved)
        inherited = {key: value for key, value in saved.settings.items() if key in MethodOptions.model_fields}
        inherited.pop("outcome", None)  # A monitor must also say when it is known.
        settings = PeriodSettings.model_validate(overlay(inherited, data))
        saved.refuse_other_fit(settings.method(), settings.source.time_column)
    except (InputError, ValidationError) as error:
        clash = f"the settings contradict those of {settings.baseline.saved}"
        problem = (
            str(error) if isinstance(error, InputError) else f"{clash}: {describe(error, PeriodSettings, data)[1]}"
        )
        raise document.error((*within, "baseline", "saved"), problem) from None
    return Era(settings, settings.source, saved=saved)


def _with_baselines(runs: list[list[Era]]) -> list[Era]:
    """Gives each era the source that was in force when its baseline was set, or when a later window ended."""
    eras: list[Era] = []
    for run in runs:
        end = run[0].settings.baseline.end or date.min
        source = next((era for era in reversed(run) if era.since < end), run[0]).settings.source
        for written in run:
            era = replace(written, source_at_baseline=source)
            is_same = bool(eras) and era.baseline_selection == eras[-1].baseline_selection
            eras.append(replace(era, baseline_since=eras[-1].baseline_since if is_same else era.since))
    return eras


def _changed(settings: dict[str, Any], change: dict[str, Any]) -> dict[str, Any]:
    """Blocks merge key by key, but a new source or development baseline replaces the old one whole."""
    settings = dict(settings)
    if isinstance(source := change.get("source"), dict) and source.keys() & {"path", "url"}:
        del settings["source"]
    if isinstance(outcome := change.get("outcome"), dict) and "source" in outcome and "outcome" in settings:
        settings["outcome"] = {key: value for key, value in settings["outcome"].items() if key != "source"}
    if isinstance(baseline := change.get("baseline"), dict) and baseline.keys() & {"start", "source", "table", "saved"}:
        settings["baseline"] = {
            key: value for key, value in settings["baseline"].items() if key not in DEVELOPMENT_KEYS
        }
    return overlay(settings, change)


def overlay(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """`over` merged into `under`, block by block. A null removes a key."""
    is_new_side = over.keys() & set(Side) and "score" in under  # A cut-off has one side.
    merged = {key: value for key, value in under.items() if not (is_new_side and key in set(Side))}
    for key, value in over.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict) and isinstance(merged.get(key), dict) and key not in ("groups", "points"):
            merged[key] = overlay(merged[key], value)
        else:
            merged[key] = value
    return merged

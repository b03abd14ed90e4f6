"""The step that checks a pulled period's quality."""

from collections.abc import Mapping
from statistics import fmean

from psi_core.config.monitor import Monitor
from psi_core.engine.counting import count
from psi_core.periods import Calendar, Period
from psi_core.pipeline.runtime import Runtime
from psi_core.quality.built_in import failed_checks
from psi_core.quality.expectations import failed_rules, load_rules
from psi_core.sources.base import Source
from psi_core.sources.template import each_day
from psi_core.stats import checks
from psi_core.stats.baseline import BaselineKind
from psi_core.stats.bins import Binning
from psi_core.stats.noise import MIN_ROWS
from psi_core.stats.profile import Profile
from psi_core.stats.results import Finding
from psi_core.store.baselines import StoredBaseline
from psi_core.store.profiles import StoredProfile, get_profile
from psi_core.store.revisions import current_revision

_WEEKS = 4


def quality_findings(
    runtime: Runtime, monitor: Monitor, stored: StoredProfile, baselines: Mapping[BaselineKind, StoredBaseline]
) -> list[Finding]:
    period, profile, era = stored.period, stored.development, monitor.era(stored.period)
    settings, source = era.settings.quality, runtime.source(monitor, era.settings.source)
    binning = baselines[BaselineKind.DEVELOPMENT].baseline.binning
    # The rolling baseline knows today's volumes; a portfolio may have outgrown the development one.
    recent = baselines.get(BaselineKind.ROLLING) or baselines[BaselineKind.DEVELOPMENT]
    usual = None
    if settings.check_row_count:
        usual = _rows_on_such_days(source, recent, period) or _usual_rows(recent, monitor.calendar, period)
    built_in = [
        *checks.row_checks(profile, settings.min_rows, usual),
        *checks.column_checks(binning, profile, era.method),
        *_coverage(profile, period, recent, monitor.calendar),
        *_freshness(runtime, monitor, stored, source),
    ]
    found = failed_checks(built_in)
    if (rules := load_rules(monitor, settings)) and profile.total_rows:
        snapshot = (
            source.pull(period, [], latest=period == monitor.calendar.last_complete(runtime.clock()))
            if source.overwritten
            else source.snapshot([period])
        )
        found += failed_rules(rules, snapshot, profile.total_rows, settings.max_rows, binning, era.method)
    return found


def _rows_on_such_days(source: Source, baseline: StoredBaseline, period: Period) -> float | None:
    """For a daily period, the mean rows of its weekday in the baseline's window. A Sunday is no Monday."""
    days = [day for span in baseline.recipe.spans for day in each_day(span)] if period.days == 1 else []
    alike = [day for day in days if day.start.weekday() == period.start.weekday()][-_WEEKS:]
    found = [rows for day in alike if (rows := count(source.snapshot([day]), [Binning({})])[0].total_rows)]
    return fmean(found) if found else None


def _usual_rows(baseline: StoredBaseline, calendar: Calendar, period: Period) -> float | None:
    """The baseline's rows per day, over the part of its window that has data, times the period's days."""
    days = baseline.baseline.profile.days
    if not days:
        return None
    start, end = calendar.holding(days[0]).start, calendar.holding(days[1]).end
    covered = sum(max((min(span.end, end) - max(span.start, start)).days, 0) for span in baseline.recipe.spans)
    return baseline.rows * period.days / covered if covered else None


def _coverage(profile: Profile, period: Period, recent: StoredBaseline, calendar: Calendar) -> list[checks.Check]:
    """Only where rows are spread over the days. A month-end extract, or a key like 202603, puts them all on one."""
    if not profile.days or profile.total_rows < MIN_ROWS:
        return []
    first, last = profile.days
    usual = recent.baseline.profile.days
    spread = checks.coverage_check(usual[1], calendar.holding(usual[1])).holds if usual else first < last
    return [checks.coverage_check(last, period)] if spread else []


def _freshness(runtime: Runtime, monitor: Monitor, stored: StoredProfile, source: Source) -> list[checks.Check]:
    if not source.overwritten:
        return []
    with runtime.store.reading() as connection:
        earlier = current_revision(connection, monitor.name, monitor.calendar.shift(stored.period, -1).start)
        if earlier is None:
            return []
        before = get_profile(connection, earlier.profile_id).development
    return [checks.freshness_check(stored.development, before, earlier.period_start)]

"""Counting each period once, on the development baseline's grid, and finding those counts again."""

import logging
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np
import sqlalchemy as sa

from psi_core.config.monitor import Monitor
from psi_core.engine.counting import count
from psi_core.errors import InputError
from psi_core.periods import Period
from psi_core.pipeline.baselines.development import pointing_at_line
from psi_core.pipeline.baselines.recipes import profile_recipe
from psi_core.pipeline.quiet import habits_of
from psi_core.pipeline.runtime import Runtime
from psi_core.pipeline.timing import is_ready, recent_periods, rolling_window
from psi_core.sources.base import Snapshot
from psi_core.stats.baseline import Baseline
from psi_core.stats.binning.bins import Binning, NumericBins
from psi_core.stats.binning.documented import refuse_unfit_labels
from psi_core.stats.cells import Floats
from psi_core.stats.days import Habits
from psi_core.stats.profile import ALL_ROWS, Profile
from psi_core.stats.rolling import counting_bins, on_cuts, only
from psi_core.stats.scores.cutoffs import with_cutoffs
from psi_core.stats.settings import Method
from psi_core.store.baselines import StoredBaseline, get_baseline
from psi_core.store.kept_profiles import find_kept, keep
from psi_core.store.profiles import StoredProfile, add_profile, get_finer, get_history, get_profile
from psi_core.store.revisions import current_revision

log = logging.getLogger(__name__)

CutsByColumn = Mapping[str, Floats]


@dataclass(frozen=True)
class PeriodProfiles:
    """The profiles of a monitor's periods on one development baseline."""

    runtime: Runtime
    monitor: Monitor
    development: StoredBaseline
    method: Method

    @cached_property
    def binning(self) -> Binning:
        return counting_bins(self.development.baseline, self.method)

    def binning_with(self, cuts: CutsByColumn) -> Binning:
        """The same bins, with these cuts in the grids of these columns."""
        finer = {
            name: replace(bins, fine_cuts=tuple(cuts[name].tolist())) for name, bins in _numeric(self.binning, cuts)
        }
        return replace(self.binning, columns={**self.binning.columns, **finer})

    def finer_cuts_of(self, rolling: Baseline) -> CutsByColumn:
        """The grids of the columns for which a rolling baseline asks for more cuts than the development one has."""
        return {
            name: asked.grid_array
            for name, bins in _numeric(self.binning, rolling.binning.columns)
            if isinstance(asked := rolling.binning.columns[name], NumericBins) and asked.grid != bins.grid
        }

    def window(self, period: Period) -> list[Period]:
        """The periods of a period's rolling baseline."""
        return rolling_window(self.monitor, period, habits_of(self.monitor, period, self.development).is_closed)

    def recent(self, period: Period) -> list[Period]:
        """The periods that show what is usual for one."""
        return recent_periods(self.monitor, period, habits_of(self.monitor, period, self.development).is_closed)

    def habits(self, period: Period) -> Habits:
        """What the baseline, and the recent periods that have been counted, say of a period."""
        recent = self.recent(period)
        with self.runtime.store.reading() as connection:
            kept = self.kept(connection, recent)
            history = get_history(connection, [kept[earlier] for earlier in recent if earlier in kept])
        return habits_of(self.monitor, period, self.development, history)

    def kept(self, connection: sa.Connection, periods: Iterable[Period]) -> dict[Period, str]:
        """The profile ids of those of the periods that have been counted."""
        recipes = {period: self._recipe(period) for period in periods}
        return find_kept(connection, self.monitor.name, recipes)

    def complete(self, needed: Collection[Period], wanted: Collection[Period] = ()) -> dict[Period, str]:
        """Counts the periods that have no profile yet and whose data is due, and gives every profile's id.

        A period that is only `wanted` is left out if it cannot be read.
        """
        periods = sorted({*needed, *wanted})
        with self.runtime.store.reading() as connection:
            kept = self.kept(connection, periods)
        if len(kept) == len(periods):
            return kept
        for period in periods:
            try:
                if period not in kept and self._is_ready(period):
                    self.count(period, self._snapshot(period), self.runtime.clock(), replaces=False)
            except InputError as error:
                # A source that has been replaced under `changes` may be gone.
                if (
                    period in needed
                    and self.monitor.era(period).settings.source == self.monitor.eras[-1].settings.source
                ):
                    raise
                log.warning("%s is left out of what is usual: %s", self.monitor.calendar.title(period), error)
        with self.runtime.store.reading() as connection:
            return self.kept(connection, periods)

    def count_again(self, periods: Iterable[Period]) -> None:
        for period in periods:
            if self._is_ready(period):
                self.count(period, self._snapshot(period), self.runtime.clock(), replaces=True)

    def count(
        self, period: Period, snapshot: Snapshot, now: datetime, *, replaces: bool, cuts: CutsByColumn | None = None
    ) -> tuple[str, str]:
        """Counts a period and stores its profile, with finer counts on any `cuts`. Gives its id and fingerprint.

        A profile without rows replaces none, so data that has been purged is still in later windows.
        """
        method, cuts = self.monitor.era(period).method, cuts or {}
        with pointing_at_line(self.monitor):
            own = with_cutoffs(self.binning, method)
            (counted,) = count(snapshot, [with_cutoffs(self.binning_with(cuts), method)])
        if self.development.baseline.is_only_a_table:
            refuse_unfit_labels(self.development.baseline, counted, snapshot.label, stored_as=self.monitor.name)
        profile, _ = on_cuts(counted, (), {name: bins.grid_array for name, bins in _numeric(own, cuts)})
        fingerprint = snapshot.fingerprint()
        with self.runtime.store.writing(self.monitor.name) as connection:
            profile_id = add_profile(connection, self._stored(period, profile), fingerprint, now)
            if cuts:
                add_profile(connection, self._stored(period, only(counted, cuts)), fingerprint, now, profile_id)
            replaces = replaces and bool(profile.total_rows)
            standing = profile_id if replaces else self._fuller(connection, period, profile) or profile_id
            keep(connection, self.monitor.name, period, self._recipe(period), standing, now, replaces=replaces)
        return profile_id, fingerprint

    def on_cuts(self, profile_id: str, needed: CutsByColumn, asked: CutsByColumn) -> tuple[Profile, list[str]]:
        """A stored profile's counts of a few columns on the `needed` cuts, and the columns that cannot be had so.

        Rows are read only for columns whose stored counts will not do. Those are counted on the `asked` cuts, which
        include the needed ones, and are kept if the source still has the very rows of the profile.
        """
        with self.runtime.store.reading() as connection:
            stored, finer = get_profile(connection, profile_id), get_finer(connection, profile_id)
        profile = only(stored.development, needed)
        found, lacking = on_cuts(profile, finer, needed)
        if not lacking:
            return found, lacking
        own = {name: cells.cuts for name in lacking if (cells := profile.counts[ALL_ROWS][name].cells)}
        if not own:
            return found, lacking
        cuts, snapshot = {name: np.union1d(own[name], asked[name]) for name in own}, self._snapshot(stored.period)
        columns = {name: bins for name, bins in self.binning_with(cuts).columns.items() if name in cuts}
        (counted,) = count(snapshot, [replace(self.binning, columns=columns)])
        counted, fingerprint = only(counted, cuts), snapshot.fingerprint()
        if on_cuts(counted, (), own)[0] != only(profile, cuts):
            return found, lacking
        with self.runtime.store.writing(self.monitor.name) as connection:
            add_profile(connection, self._stored(stored.period, counted), fingerprint, self.runtime.clock(), profile_id)
        return on_cuts(profile, [*finer, counted], needed)

    def _fuller(self, connection: sa.Connection, period: Period, profile: Profile) -> str | None:
        """The profile that a period was judged on, by 0.1.0 or before a refit, if the source has lost rows since."""
        judged = current_revision(connection, self.monitor.name, period.start)
        if not judged or judged.rows <= profile.total_rows or (profile.total_rows and judged.method_version > 1):
            return None
        binning = get_baseline(connection, self.monitor.name, judged.development_version).baseline.binning
        return judged.profile_id if binning == self.development.baseline.binning else None

    def _is_ready(self, period: Period) -> bool:
        return is_ready(self.runtime, self.monitor, period, habits_of(self.monitor, period, self.development).is_closed)

    def _snapshot(self, period: Period) -> Snapshot:
        return self.runtime.source_of(self.monitor, period).snapshot([period])

    def _recipe(self, period: Period) -> str:
        return profile_recipe(self.monitor, period, self.development)

    def _stored(self, period: Period, profile: Profile) -> StoredProfile:
        return StoredProfile(self.monitor.name, period, self.development.version, profile)


def _numeric(binning: Binning, names: Collection[str]) -> list[tuple[str, NumericBins]]:
    return [(name, bins) for name in names if isinstance(bins := binning.columns[name], NumericBins)]

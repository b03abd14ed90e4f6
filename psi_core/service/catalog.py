"""The monitors as their files are now, and the baselines in force for the current period."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import Lock

from starlette.exceptions import HTTPException

from psi_core.config.monitor import Era, Monitor
from psi_core.errors import InputError, did_you_mean
from psi_core.periods import Period
from psi_core.pipeline.baselines.development import development_baseline, find
from psi_core.pipeline.baselines.recipes import development_recipe, in_words
from psi_core.pipeline.baselines.rolling import rolling_baseline, stored_rolling
from psi_core.pipeline.files.finding import load_folder
from psi_core.pipeline.runtime import Runtime
from psi_core.pipeline.timing import is_ready, rolling_window
from psi_core.sources.spans import joined
from psi_core.stats.baseline import BaselineKind
from psi_core.store.baselines import StoredBaseline, find_version, get_baseline


@dataclass(frozen=True)
class InForce:
    monitor: Monitor
    era: Era
    stored: StoredBaseline


class Catalog:
    """Each call looks at the files and the store again, so that workers agree and nothing needs a restart."""

    def __init__(self, runtime: Runtime, folder: Path) -> None:
        self.runtime, self._folder = runtime, folder.absolute()
        self._loaded: tuple[object, Mapping[str, Monitor | InputError]] = None, {}
        self._saved_files: list[Path] = []
        self._turns: defaultdict[tuple[str, BaselineKind], Lock] = defaultdict(Lock)
        # A version never changes, so its content is fetched and parsed once.
        self._loaded_version = lru_cache(maxsize=256)(self._load_version)

    def monitors(self) -> Mapping[str, Monitor | InputError]:
        """By name. A file that cannot be read goes by its own name."""
        stamp, found = self._loaded
        # What a broken monitor lacks may be anywhere, so it is tried again each minute.
        minute = any(isinstance(other, InputError) for other in found.values()) and f"{self.runtime.clock():%F %R}"
        if (now := (_stamp(self._folder, self._saved_files), minute)) != stamp:
            files = load_folder(self._folder)
            broken = {path.stem: error for path, error in files.items() if isinstance(error, InputError)}
            found = {**broken, **{monitor.name: monitor for monitor in files.values() if isinstance(monitor, Monitor)}}
            self._loaded, self._saved_files = (now, found), list(_saved_files(found.values()))
        return found

    def monitor(self, name: str) -> Monitor:
        with not_the_requests_fault():
            monitors = self.monitors()
            if name not in monitors:
                raise HTTPException(404, f'there is no monitor named "{name}".{did_you_mean(name, monitors)}')
            if isinstance(found := monitors[name], InputError):
                raise InputError(str(found))
        return found

    def period(self, monitor: Monitor) -> Period:
        return monitor.calendar.current(self.runtime.clock())

    def in_force(self, name: str, kind: BaselineKind = BaselineKind.DEVELOPMENT) -> InForce:
        monitor = self.monitor(name)
        period = self.period(monitor)
        with not_the_requests_fault():
            stored = self._development(monitor, period)
            if kind is BaselineKind.ROLLING:
                stored = self._rolling(monitor, period, stored)
        return InForce(monitor, monitor.era(period), self._loaded_version(name, stored.version))

    def _development(self, monitor: Monitor, period: Period) -> StoredBaseline:
        recipe = development_recipe(monitor, monitor.era(period))
        with self.runtime.store.reading() as connection:
            version = find_version(connection, recipe)
        if stored := self._loaded_version(monitor.name, version) if version else find(self.runtime, recipe):
            return stored
        with self._fitting(monitor, recipe.kind) as runtime:
            # A version is kept for good and judges official results, so it must not be fitted on half its data.
            for window in recipe.spans:
                if not is_ready(runtime, monitor, monitor.calendar.holding(window.last_day)):
                    raise InputError(
                        f"{monitor.name}: the development baseline's data ({recipe.origin}) is not all there yet."
                    )
            return development_baseline(runtime, monitor, period)

    def _rolling(self, monitor: Monitor, period: Period, development: StoredBaseline) -> StoredBaseline:
        if not (window := rolling_window(monitor, period)):
            why = "its window holds no period yet" if monitor.era(period).settings.baseline.refresh else "it is off"
            raise InputError(f"{monitor.name} has no rolling baseline: {why}.")
        if not (stored := stored_rolling(self.runtime, monitor, period, development)):
            with self._fitting(monitor, BaselineKind.ROLLING) as runtime:
                stored = rolling_baseline(runtime, monitor, period, development)
        # Between a refresh date and the arrival of its data, the last period's version stands in.
        stored = stored or stored_rolling(self.runtime, monitor, monitor.calendar.shift(period, -1), development)
        if stored is None:
            days = in_words(joined(window))
            raise InputError(f"{monitor.name} has no rolling baseline: the data of {days} is not there.")
        return stored

    def _load_version(self, monitor: str, version: str) -> StoredBaseline:
        with self.runtime.store.reading() as connection:
            return get_baseline(connection, monitor, version)

    @contextmanager
    def _fitting(self, monitor: Monitor, kind: BaselineKind) -> Iterator[Runtime]:
        """A runtime of its own, because one keeps its sources open, and they are not made for threads."""
        runtime = Runtime(self.runtime.database_url, self.runtime.secrets, self.runtime.clock)
        with self._turns[monitor.name, kind], closing(runtime.store):
            yield runtime


@contextmanager
def not_the_requests_fault() -> Iterator[None]:
    """What is wrong with a monitor's file or data is 409, so that a sender does not take its rows to be bad."""
    try:
        yield
    except InputError as error:
        raise HTTPException(409, str(error)) from None


def _saved_files(monitors: Iterable[Monitor | InputError]) -> Iterator[Path]:
    for monitor in monitors:
        if isinstance(monitor, Monitor):
            yield from (monitor.folder / saved for era in monitor.eras if (saved := era.settings.baseline.saved))


def _stamp(folder: Path, others: Iterable[Path]) -> set[tuple[str, int, int, int]] | bool:
    found = set()
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in (*entries, *others):
            with suppress(OSError):
                status = entry.stat()
                found.add((entry.name, status.st_ino, status.st_size, status.st_ctime_ns))
        return found
    return False

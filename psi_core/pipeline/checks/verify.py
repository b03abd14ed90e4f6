"""Recomputing stored results, from their stored counts or from the source. Nothing is written."""

import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from compression.zstd import ZstdError
from dataclasses import replace
from typing import Any
from zipfile import BadZipFile

import sqlalchemy as sa

from psi_core.config.kept import method_among
from psi_core.config.monitor import Monitor
from psi_core.engine.counting import count
from psi_core.errors import InputError
from psi_core.method_version import METHOD_VERSION
from psi_core.periods import Period
from psi_core.pipeline.runtime import Runtime
from psi_core.sources.base import Snapshot
from psi_core.stats.baseline import BaselineKind
from psi_core.stats.binning.bins import Binning, NumericBins
from psi_core.stats.judge import Pairing, judge
from psi_core.stats.measures.psi import psi
from psi_core.stats.profile import ALL_ROWS, in_segment
from psi_core.stats.results import ColumnResult, Finding, Verdict
from psi_core.stats.rules.rule import History
from psi_core.stats.settings import AlertOn
from psi_core.store import codec
from psi_core.store.profiles import history_of, pairings_of
from psi_core.store.results import get_verdict
from psi_core.store.revisions import Revision

DAMAGED = "its rows in the store are damaged, or its baseline version is gone"
UNREADABLE = ValueError, LookupError, BadZipFile, ZstdError, zlib.error, sa.exc.NoResultFound
"""What reading such rows raises."""
_Pairings = Mapping[BaselineKind, Pairing]


def verified(runtime: Runtime, revision: Revision, monitor: Monitor | None = None) -> tuple[int, list[str]]:
    """How many results the revision has, and where they differ from what its stored counts and settings give.

    With a `monitor`, a current revision is also held against that monitor's source. Of a revision that another
    version of the method judged, only the counts and the PSI values can be recomputed.
    """
    try:
        with runtime.store.reading() as connection:
            pairings, history = pairings_of(connection, revision), history_of(connection, revision)
            stored = get_verdict(connection, revision.id)
    except UNREADABLE:
        return 0, [DAMAGED]
    # A weighted baseline's bin table has rounded counts.
    unweighted = [result for result in stored.results if not pairings[result.baseline].baseline.weighting]
    found = [*_by_hand(unweighted), *_against(stored, revision, pairings, history)]
    if revision.rows != (rows := pairings[BaselineKind.DEVELOPMENT].profile.total_rows):
        found.insert(0, f"rows: stored {revision.rows:,}, recomputed {rows:,}")
    if monitor and revision.is_current:
        found += [f"source: {line}" for line in _from_source(runtime, monitor, revision, pairings, history, stored)]
    return len(stored.results), found


def _from_source(
    runtime: Runtime, monitor: Monitor, revision: Revision, pairings: _Pairings, history: History, stored: Verdict
) -> list[str]:
    binnings = [_counted_on(pairing) for pairing in pairings.values()]
    try:
        counted = count(_snapshot(runtime, monitor, revision.period), binnings)
    except InputError as error:
        return [f"the period cannot be read: {error}"]
    if revision.rows != (rows := counted[0].total_rows):
        return [f"it has {rows:,} rows, and {revision.rows:,} were judged"]
    again = {kind: replace(pairings[kind], profile=profile) for kind, profile in zip(pairings, counted, strict=True)}
    return list(_against(stored, revision, again, history))


def _counted_on(pairing: Pairing) -> Binning:
    """The baseline's bins, with the cuts that the period was counted on."""
    columns = dict(pairing.baseline.binning.columns)
    for name, bins in columns.items():
        if isinstance(bins, NumericBins) and (counts := pairing.profile.column(name)) and counts.cells:
            fine_cuts = tuple(counts.cells.cuts.tolist())
            columns[name] = replace(bins, fine_cuts=fine_cuts, is_summed=counts.total is not None)
    return replace(pairing.baseline.binning, columns=columns)


def _against(stored: Verdict, revision: Revision, pairings: _Pairings, history: History) -> Iterator[str]:
    if revision.method_version == METHOD_VERSION:
        return _differences(stored, _judged(revision, pairings, history))
    return _miscounts(stored.results, pairings)


def _miscounts(results: Sequence[ColumnResult], pairings: _Pairings) -> Iterator[str]:
    """Where the bin tables differ from the counts. This takes no rule of the method."""
    judged = {(result.baseline, result.name) for result in results if result.segment == ALL_ROWS}
    for kind, pairing in pairings.items():
        absent = (name for name in pairing.baseline.binning.columns if (kind, name) not in judged)
        yield from (f"{name} ({kind}): counted, but its result is not stored" for name in absent)
    for result in (result for result in results if result.bins):
        sides = {
            "baseline": (pairings[result.baseline].baseline.profile, [row.baseline_count for row in result.bins]),
            "current": (pairings[result.baseline].profile, [row.current_count for row in result.bins]),
        }
        for side, (profile, shown) in sides.items():
            counts = profile.column(result.name, result.segment)
            if counts is None and result.segment:  # A very small segment keeps its row count alone.
                continue
            # A bin table leaves out the bins that are empty on both sides.
            if not counts or list(filter(None, shown)) != list(filter(None, counts.with_missing)):
                yield f"{_place(result)}: the {side} counts of its bin table are not those that were counted"


def _snapshot(runtime: Runtime, monitor: Monitor, period: Period) -> Snapshot:
    """The period's rows, read without writing to the archive, as a pull of an overwritten table's live rows would."""
    source = runtime.source_of(monitor, period)
    if not source.overwritten:
        return source.snapshot([period])
    is_latest = period == monitor.calendar.last_complete(runtime.clock())
    return source.snapshot() if is_latest else source.pull(period, [], False)


def _judged(revision: Revision, pairings: _Pairings, history: History) -> Verdict:
    gate = codec.load(list[Finding], revision.gate)
    method = method_among(revision.settings)
    return judge(pairings, method, gate, AlertOn(revision.settings["alert_on"]), history, revision.period_start)


def _by_hand(results: Sequence[ColumnResult]) -> Iterator[str]:
    """What a validator would do: PSI from the bin table's counts alone."""
    for result in results:
        used = result.psi_bins
        before, now = [bin_.baseline_count for bin_ in used], [bin_.current_count for bin_ in used]
        value = psi(before, now, result.smoothing) if any(before) and any(now) else None
        if not _same(result.psi, value):
            yield f"{_place(result)}: PSI is stored as {_shown(result.psi)}, and its bin table gives {_shown(value)}"


def _differences(stored: Verdict, recomputed: Verdict) -> Iterator[str]:
    before, after = _by_place(stored), _by_place(recomputed)
    for place, new in after.items():
        if isinstance(old := before.get(place), ColumnResult) and isinstance(new, ColumnResult):
            # A revision lacks the measures that were added after it was judged.
            new.measures = {name: value for name, value in new.measures.items() if name in old.measures}
    return differences(before, after)


def differences(stored: Mapping[str, object], recomputed: Mapping[str, object]) -> Iterator[str]:
    """A line for each result or finding that differs. Both are keyed by what to call it."""
    for place in {**stored, **recomputed}:
        old, new = stored.get(place), recomputed.get(place)
        if old is None or new is None:
            yield f"{place}: {'stored, but not recomputed' if new is None else 'recomputed, but not stored'}"
        elif old != new and (first := _first_difference(codec.plain(old), codec.plain(new))):
            yield f"{place}: {first}"


def _by_place(verdict: Verdict) -> dict[str, ColumnResult | Finding]:
    # Whether a finding blocked is kept in the revision's outcome, and not in its alert row.
    alerts = {
        f"{finding.kind} alert {finding.subject}".strip(): replace(finding, blocking=False)
        for finding in verdict.findings
    }
    return {**{_place(result): result for result in verdict.results}, **alerts}


def _place(result: ColumnResult) -> str:
    return f"{in_segment(result.name, result.segment)} ({result.baseline})"


def _first_difference(stored: Any, recomputed: Any, path: str = "") -> str | None:
    """The first value that differs, with the path to it."""
    if isinstance(stored, list) and isinstance(recomputed, list):
        if len(stored) != len(recomputed):
            return f"{len(stored)} {path} are stored, and {len(recomputed)} recomputed"
        stored, recomputed = dict(enumerate(stored, 1)), dict(enumerate(recomputed, 1))
    if isinstance(stored, dict) and isinstance(recomputed, dict):
        keys = {**stored, **recomputed}
        found = (_first_difference(stored.get(key), recomputed.get(key), f"{path} {key}".strip()) for key in keys)
        return next(filter(None, found), None)
    if _same(stored, recomputed):
        return None
    return f"{path} is stored as {_shown(stored)}, and recomputed as {_shown(recomputed)}"


def _same(stored: Any, recomputed: Any) -> bool:
    """Whether two values agree, allowing for another machine's logarithm differing in its last digits."""
    if isinstance(stored, float) and isinstance(recomputed, float):
        return math.isclose(stored, recomputed, rel_tol=1e-9, abs_tol=1e-12)
    return bool(stored == recomputed)


def _shown(value: Any) -> str:
    return "nothing" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)

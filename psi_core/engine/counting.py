"""The seam between the pipeline and the engines: count this snapshot on these bins."""

from collections.abc import Sequence

from psi_core.engine.local import count_parts, needed_columns
from psi_core.sources.base import Snapshot
from psi_core.stats.bins import Binning
from psi_core.stats.profile import Profile


def count(snapshot: Snapshot, binnings: Sequence[Binning]) -> list[Profile]:
    """A settled profile per binning, from one pass over the rows."""
    return count_parts(snapshot.parts(needed_columns(binnings)), binnings)

"""Counting some of a snapshot's rows, to be added to counts that were made elsewhere."""

from collections.abc import Iterable, Sequence

from psi_core.engine.kernel import count_batch
from psi_core.sources.base import Part
from psi_core.stats.bins import Binning
from psi_core.stats.profile import ALL_ROWS, Profile, ProfileSum


def count_unsettled(parts: Iterable[Part], binnings: Sequence[Binning]) -> list[Profile]:
    sums = [ProfileSum(one.segments) for one in binnings]
    for part in parts:
        names = part.schema.names if part.rows else []
        for total in sums:
            total.add(
                Profile({ALL_ROWS: part.rows} if part.rows and not names else {}, {}, {}, part.undated, part.days)
            )
        for batch in part.read(names) if names else ():
            for total, profile in zip(sums, count_batch(batch, binnings), strict=True):
                total.add(profile)
    return [total.total for total in sums]

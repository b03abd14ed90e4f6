"""Stored baseline versions."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from psi_core import __version__
from psi_core.errors import InputError
from psi_core.periods import Period
from psi_core.stats.baseline import Baseline, BaselineKind
from psi_core.store import codec
from psi_core.store.tables import baselines


@dataclass(frozen=True)
class Recipe:
    """What a baseline is made from. Parallel runs derive the same one from the monitor file."""

    monitor: str
    kind: BaselineKind
    identity: str
    origin: str
    """Its window, training set or table, in words."""
    spans: tuple[Period, ...] = ()


@dataclass(frozen=True)
class StoredBaseline:
    recipe: Recipe
    version: str
    generation: int
    """1, and one more for each refit."""
    rows: int
    content: str
    fingerprint: str
    reason: str
    created_at: datetime

    @cached_property
    def baseline(self) -> Baseline:
        return codec.load(Baseline, self.content)


def find_baseline(connection: sa.Connection, recipe: Recipe) -> StoredBaseline | None:
    """The recipe's latest version."""
    query = baselines.select().filter_by(monitor=recipe.monitor, identity=recipe.identity)
    row = connection.execute(query.order_by(baselines.c.generation.desc()).limit(1)).first()
    return _stored(row) if row else None


def latest_of_origin(connection: sa.Connection, recipe: Recipe) -> StoredBaseline | None:
    """The version last fitted to the recipe's data, under whatever settings."""
    query = baselines.select().filter_by(monitor=recipe.monitor, kind=recipe.kind, origin=recipe.origin)
    row = connection.execute(query.order_by(baselines.c.created_at.desc(), baselines.c.generation.desc())).first()
    return _stored(row) if row else None


def is_in_a_rolling_window(connection: sa.Connection, monitor: str, period: Period) -> bool:
    query = sa.select(baselines.c.spans).filter_by(monitor=monitor, kind=BaselineKind.ROLLING)
    windows = (codec.load(tuple[Period, ...], spans) for spans in connection.scalars(query))
    return any(span.overlaps(period) for window in windows for span in window)


def get_baseline(connection: sa.Connection, monitor: str, version: str) -> StoredBaseline:
    row = connection.execute(baselines.select().filter_by(monitor=monitor, version=version)).first()
    if row is None:
        raise InputError(f'{monitor} has no baseline version "{version}". `psi baseline list {monitor}` shows them.')
    return _stored(row)


def add_baseline(
    connection: sa.Connection,
    recipe: Recipe,
    baseline: Baseline,
    fingerprint: str,
    now: datetime,
    refit: str | None = None,
) -> StoredBaseline:
    """Stores a fit unless another run already has, and returns the stored one. `refit` is a reason to add it anyway."""
    stored = find_baseline(connection, recipe)
    if stored and refit is None:
        return stored
    generation = stored.generation + 1 if stored else 1
    version = f"{recipe.identity}.{generation}" if stored else recipe.identity
    row = codec.plain(recipe) | {
        "version": version,
        "generation": generation,
        "rows": baseline.profile.total_rows,
        "content": codec.dump(Baseline, baseline),
        "fingerprint": fingerprint,
        "reason": refit or "",
        "product_version": __version__,
        "created_at": now,
    }
    connection.execute(baselines.insert(), row)
    return get_baseline(connection, recipe.monitor, version)


def _stored(row: sa.Row[Any]) -> StoredBaseline:
    spans = codec.load(tuple[Period, ...], row.spans)
    recipe = Recipe(row.monitor, BaselineKind(row.kind), row.identity, row.origin, spans)
    return StoredBaseline(
        recipe, row.version, row.generation, row.rows, row.content, row.fingerprint, row.reason, row.created_at
    )

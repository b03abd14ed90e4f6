"""A baseline with sample weights, and one that is too large to fit whole."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from psi_core import InputError, compare
from psi_core.engine import fit
from psi_core.engine.sampling import sample_in_one_pass
from psi_core.sources.base import memory_part
from psi_core.sources.memory import MemorySnapshot
from psi_core.stats.settings import Method

OPTIONS = {"scores": ["score"], "segments": ["channel"], "cutoffs": {"declined": {"score": "score", "below": 590}}}


def sample(each=200):
    """Every bad, and one good in four."""
    random, is_bad = np.random.default_rng(0), np.repeat([False, True], each)
    debt = random.normal(30 + 15 * is_bad, 8)
    return pd.DataFrame(
        {
            "score": 700 - 3 * debt + random.normal(0, 2, 2 * each),
            "debt": debt,
            "arrears": np.where(random.random(2 * each) < 0.1 + 0.4 * is_bad, np.nan, random.poisson(1 + is_bad)),
            "housing": np.where(random.random(2 * each) < 0.2 + 0.6 * is_bad, "rent", "own"),
            "channel": random.choice(["app", "web"], 2 * each),
            "weight": np.where(is_bad, 1, 4),
        }
    )


def population(rows):
    return rows.loc[rows.index.repeat(rows.weight)].drop(columns="weight")


@pytest.mark.parametrize("scale", [1, 0.001, 1e6])
def test_a_stratified_sample_matches_its_population(scale):
    rows = sample()
    whole = population(rows)
    result = compare(rows.assign(weight=rows.weight * scale), whole, weight="weight", **OPTIONS)
    assert compare(rows.drop(columns="weight"), whole, **OPTIONS)["score"].status == "warning"
    assert [column.name for column in result.columns] == ["score", "debt", "arrears", "housing", "channel"]
    assert (result.alerts, max(column.psi for column in result.verdict.results)) == ([], pytest.approx(0, abs=1e-9))
    assert [bin_.baseline_share for bin_ in result["debt"].bins] == pytest.approx([0.1] * 10, abs=0.005)
    assert result["arrears"].missing_rate_baseline == pytest.approx(whole.arrears.isna().mean())
    assert [cutoff.baseline_rate for cutoff in result.cutoffs] == pytest.approx(
        [(part.score < 590).mean() for part in (whole, whole[whole.channel == "app"], whole[whole.channel == "web"])]
    )
    move = result.score_moves[0]
    assert (move.change, move.effects["debt"]) == pytest.approx((0, 0), abs=1e-4)


def test_the_noise_check_takes_the_effective_sample_size():
    rows = sample()
    weighted = compare(rows, population(rows), weight="weight")["debt"]
    assert weighted.baseline_rows == round(1000**2 / (200 * 16 + 200)) == 294
    assert weighted.noise_level == compare(rows[:294].drop(columns="weight"), population(rows))["debt"].noise_level


def test_a_heavy_row_is_still_one_customer():
    rows = sample()
    rows.loc[0, ["debt", "housing", "channel", "weight"]] = 31.41592, "houseboat", "embassy", 300
    said = str(compare(rows, sample(), weight="weight", segments=["channel"]).to_dict())
    assert [secret for secret in ("31.41592", "houseboat", "embassy") if secret in said] == []


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ([1, None], "missing or not a number in 200 of 400 rows"),
        (["1", "heavy"], "missing or not a number"),
        ([1, -1], "negative"),
        ([1, np.inf], "infinite"),
        ([0, 0], "0 in every row"),
        ([pd.Timestamp(0)] * 2, "and not numbers"),
    ],
)
def test_bad_weights_are_refused(weights, words):
    with pytest.raises(InputError, match=words):
        compare(sample().assign(weight=weights * 200), sample(), weight="weight")


def test_a_weight_is_a_column_with_no_other_role():
    with pytest.raises(InputError, match='Did you mean "weight"'):
        compare(sample(), sample(), weight="wieght")
    with pytest.raises(InputError, match="cannot also be a score"):
        compare(sample(), sample(), weight="weight", scores=["weight"])


def test_a_sample_is_the_same_however_the_rows_arrive():
    def drawn(size):
        batches = pa.table({"row": np.arange(50_000)}).to_batches(size)
        parts, rows = sample_in_one_pass(map(memory_part, batches), 2000)
        return rows, [row for part in parts for batch in part.read(["row"]) for row in batch.column(0).to_pylist()]

    rows, kept = drawn(700)
    assert (rows, kept) == drawn(50_000)
    assert (len(kept), np.mean(kept)) == pytest.approx((2000, 25_000), rel=0.05)


def test_a_large_baseline_is_read_once_for_its_fit(monkeypatch):
    """Its counts then come from the snapshot's own engine, which here is a copy of the rows."""
    rows, reads = sample(5000), []
    snapshot, count_in_full = MemorySnapshot(rows, "rows"), fit.count_in_full

    class Watched:
        label, engine, columns = snapshot.label, "sql", staticmethod(snapshot.columns)

        def parts(self, columns):
            reads.append(columns)
            return snapshot.parts(columns)

    monkeypatch.setattr(fit, "SAMPLE_ROWS", 3000)
    monkeypatch.setattr(fit, "count_in_full", lambda _, binnings: count_in_full(snapshot, binnings))
    baseline = fit.fit_development(Watched(), Method(scores=("score",)))
    assert (len(reads), baseline.sampled, baseline.profile.total_rows) == (1, True, 10_000)
    assert baseline.score_fits["score"].explained > 0.95

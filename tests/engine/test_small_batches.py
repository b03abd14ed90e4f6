import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from psi_core import compare
from psi_core.engine import fit
from psi_core.engine.kernel import count_batch
from psi_core.stats.binning.bins import Binning, NumericBins, ShownEdge
from psi_core.stats.profile import ProfileSum

SHOWN = (ShownEdge("0", False), ShownEdge("1", False))
BINS = NumericBins((0.0, 1.0), (0.0, 1.0), SHOWN, 3, special_values=(-999.0,), extent=(-5.0, 5.0))


@pytest.mark.parametrize("segments", [(), ("side",)])
@pytest.mark.parametrize("size", [7, 1024, 1025, 2200])
def test_a_batchs_size_changes_no_count(segments, size):
    values = ["-inf", "-999", "-5", "-0.0", "0", "0.5", "1", "inf", "NaN", None, "word"] * 200
    table = pa.table({"x": values, "side": np.resize(["a", "b"], len(values))})
    total = ProfileSum(segments)
    for batch in table.to_batches(size):
        total.add(count_batch(batch, [Binning({"x": BINS}, segments)])[0])
    counts = total.total.column("x")
    assert (counts.bins, counts.missing, counts.unreadable, counts.outside) == ((400, 600, 400, 200), 600, 200, 400)
    assert all(total.total.column("x", side).bins == (200, 300, 200, 100) for side in total.total.segments("side"))


@pytest.mark.parametrize("sample_rows", [5_000, 1_000])
def test_a_large_csv_baseline_is_fitted_in_two_turns_to_the_same_results(tmp_path, monkeypatch, sample_rows):
    random, path = np.random.default_rng(0), tmp_path / "rows.csv"
    rows = pd.DataFrame({"a": random.normal(size=3000), "side": random.choice(["x", "y"], 3000)})
    rows = rows.assign(b=random.integers(9, size=3000), w=random.integers(1, 4, 3000), c=random.normal(size=3000))
    rows.assign(score=rows.a + rows.c).to_csv(path, index=False)
    monkeypatch.setattr(fit, "SAMPLE_ROWS", sample_rows)
    options = {"scores": ["score"], "segments": ["side"], "weight": "w"}
    at_once = compare(path, path, **options).to_dict()
    monkeypatch.setattr(fit, "LARGE_CSV_BYTES", 1_000)
    assert compare(path, path, **options).to_dict() == at_once

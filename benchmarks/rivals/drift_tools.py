"""PSI of every column by another drift tool, run in that tool's own environment: TOOL BASELINE CURRENT."""

import json
import os
import sys

import pandas as pd

os.environ.update(DO_NOT_TRACK="1", EVIDENTLY_DISABLE_TELEMETRY="1")


def evidently(baseline, current, numeric, text):
    from evidently import DataDefinition, Dataset, Report
    from evidently.metrics import ValueDrift

    definition = DataDefinition(numerical_columns=numeric, categorical_columns=text)
    report = Report([ValueDrift(column=name, method="psi") for name in baseline])
    result = report.run(*(Dataset.from_pandas(frame, data_definition=definition) for frame in (current, baseline)))
    return {name: metric["value"] for name, metric in zip(baseline, result.dict()["metrics"], strict=True)}


def toad(baseline, current, numeric, text):
    from toad.metrics import PSI
    from toad.transform import Combiner

    combiner = Combiner().fit(
        baseline[numeric], pd.Series(0, baseline.index), method="quantile", n_bins=10, empty_separate=True
    )
    return PSI(combiner.transform(current), combiner.transform(baseline)).to_dict()


def feature_engine(baseline, current, numeric, text):
    from feature_engine.selection import DropHighPSIFeatures

    selector = DropHighPSIFeatures(cut_off=len(baseline) - 1, variables="all", missing_values="ignore")
    return selector.fit(pd.concat([baseline, current], ignore_index=True)).psi_values_


def scouter_ml(baseline, current, numeric, text):
    from scouter.drift import Drifter, PsiDriftConfig

    drifter = Drifter()
    profile = drifter.create_drift_profile(baseline, PsiDriftConfig(categorical_features=text))
    return drifter.compute_drift(current, profile).features


if __name__ == "__main__":
    frames = [pd.read_parquet(path) for path in sys.argv[2:]]
    numbers = list(frames[0].select_dtypes("number"))
    found = globals()[sys.argv[1].replace("-", "_")](
        *frames, numbers, [name for name in frames[0] if name not in numbers]
    )
    print(json.dumps({name: float(value) for name, value in found.items()}))

"""The result of comparing two data sets, as objects, JSON and a data frame."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from html import escape
from typing import TYPE_CHECKING, Any

from psi_core.stats.baseline import Baseline, BaselineKind
from psi_core.stats.binning.bins import Binning
from psi_core.stats.judge import Pairing, judge
from psi_core.stats.measures import all_measures
from psi_core.stats.outcomes.counts import OutcomeCounts
from psi_core.stats.outcomes.judge import OutcomeVerdict, judge_outcomes
from psi_core.stats.profile import ALL_ROWS, Profile
from psi_core.stats.reasons import in_english
from psi_core.stats.results import (
    LISTED_APART,
    ColumnResult,
    CutoffResult,
    Finding,
    ScoreMove,
    Status,
    Verdict,
    merged,
    worst,
)
from psi_core.stats.rules.outcomes import in_words
from psi_core.stats.rules.period import period_findings
from psi_core.stats.rules.rule import PeriodFacts
from psi_core.stats.settings import AlertOn, Method

if TYPE_CHECKING:
    import pandas as pd

_SUMMARY = ("name", "kind", "psi", "status", "missing_rate_baseline", "missing_rate_current", "missing_status")


@dataclass(frozen=True, repr=False)
class Comparison:
    verdict: Verdict
    method: Method
    skipped: Mapping[str, str]
    """Columns that were not compared, with the reason."""
    binning: Binning
    is_documented: bool = False
    """Whether the bins come from a scorecard's table."""
    outcomes: OutcomeVerdict | None = None
    """With `outcome`: Gini, KS and event rates in `results`, and each feature's value in `information`."""

    @classmethod
    def of(
        cls, baseline: Baseline, profile: Profile, method: Method, kind: BaselineKind = BaselineKind.DEVELOPMENT
    ) -> Comparison:
        failed = period_findings(PeriodFacts(profile, baseline.binning, method))
        verdict = judge({kind: Pairing(baseline, profile)}, method, failed, AlertOn(kind))
        return cls(verdict, method, baseline.skipped, baseline.binning, baseline.documented)

    def with_outcomes(self, baseline: Baseline, counts: OutcomeCounts | None) -> Comparison:
        if counts is None:
            return self
        outcomes = judge_outcomes(baseline.outcomes_for(self.method), counts, self.method, has_matured=False)
        findings = merged([*self.verdict.findings, *outcomes.findings])
        return replace(self, verdict=replace(self.verdict, findings=findings), outcomes=outcomes)

    @property
    def columns(self) -> list[ColumnResult]:
        return [result for result in self.verdict.results if result.segment == ALL_ROWS]

    @property
    def segments(self) -> list[ColumnResult]:
        return [result for result in self.verdict.results if result.segment != ALL_ROWS]

    @property
    def alerts(self) -> list[Finding]:
        return self.verdict.alerts

    @property
    def status(self) -> Status:
        """The worst of its columns and alerts."""
        return worst([*(result.status for result in self.columns), *(finding.severity for finding in self.alerts)])

    @property
    def cutoffs(self) -> list[CutoffResult]:
        return self.verdict.cutoffs

    @property
    def score_moves(self) -> list[ScoreMove]:
        return self.verdict.score_moves

    def __getitem__(self, name: str) -> ColumnResult:
        return {result.name: result for result in self.columns}[name]

    def to_dict(self) -> dict[str, Any]:
        """What `psi compare --json` prints."""
        alert_keys = ("segment", "kind", "severity", "value", "threshold", "message")
        return {
            "columns": [result.as_dict() for result in self.columns],
            "segments": [result.as_dict() for result in self.segments],
            "cutoffs": list(map(asdict, self.cutoffs)),
            "score_moves": list(map(asdict, self.score_moves)),
            "outcomes": list(map(asdict, self.outcomes.results if self.outcomes else ())),
            "information_values": list(map(asdict, self.outcomes.information if self.outcomes else ())),
            "alerts": [
                {"column": finding.column or None} | {key: getattr(finding, key) for key in alert_keys}
                for finding in self.alerts
            ],
            "skipped": [{"name": name, "reason": why} for name, why in self.skipped.items()],
        }

    def to_pandas(self, *, segments: bool = False) -> pd.DataFrame:
        """A row per column; with `segments`, a row per column and segment as well."""
        return self.data_frame(self.table_rows(segments))

    def table_rows(self, segments: bool) -> list[dict[str, Any]]:
        return [result.as_dict() | result.measures for result in (self.verdict.results if segments else self.columns)]

    @staticmethod
    def data_frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
        import pandas as pd

        names = [field.name for field in fields(ColumnResult) if field.name not in LISTED_APART]
        names += [measure.name for measure in all_measures()]
        plain = [{key: str(value) if isinstance(value, str) else value for key, value in row.items()} for row in rows]
        return pd.DataFrame(plain, columns=list(dict.fromkeys((*_SUMMARY, *names))))

    def _summary(self) -> pd.DataFrame:
        return self.to_pandas()[list(_SUMMARY)].assign(status=list(map(self.verdict.status_shown, self.columns)))

    def __repr__(self) -> str:
        return "\n".join([self._summary().to_string(index=False), *self._remarks()])

    def _repr_html_(self) -> str:
        table = self._summary().to_html(index=False, na_rep="", float_format="{:.4f}".format)
        return f"{table}<ul>{''.join(f'<li>{escape(line)}</li>' for line in self._remarks())}</ul>"

    def _remarks(self) -> list[str]:
        skipped = [f"Skipped {name}: {why}." for name, why in self.skipped.items()]
        results = self.outcomes.results if self.outcomes else ()
        unalerted = [result for result in results if not (result.segment or result.status.severity)]
        works = [f"Outcomes of {result.score}: {in_english(in_words(result))}" for result in unalerted]
        return [*(finding.line for finding in self.alerts), *works, *skipped]

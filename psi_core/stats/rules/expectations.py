"""Rules about the user's expectations on rows. `psi_core.quality` tests them."""

from functools import partial

from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.reasons import Sentence
from psi_core.stats.rules.rule import Recheck, Rule
from psi_core.wording import translatable


def _is_still_expected(recheck: Recheck) -> bool:
    quality = recheck.later.quality_settings()
    types = [expectation["type"] for expectation in quality.get("expectations", ())]
    return "suite" in quality or recheck.reason.figures["expectation"] in types


def _was_checked(recheck: Recheck) -> bool:
    skipped = any(finding.has(EXPECTATIONS_SKIPPED) for finding in recheck.later.gate_findings())
    return recheck.has_enough_rows and not skipped


_expectation_rule = partial(
    Rule, kind=AlertKind.QUALITY, is_watched=_is_still_expected, is_clear=_was_checked, named_by="expectation"
)

EXPECTATION_FAILED = _expectation_rule("expectation", translatable("{expectation} failed."))
EXPECTATION_FAILED_ON_ROWS = _expectation_rule(
    "expectation_rows", translatable("{expectation} failed on {count:,} of {rows:,} rows.")
)
EXPECTATION_ERROR = _expectation_rule("expectation_error", translatable("{expectation} could not be evaluated."))
EXPECTED = Sentence("expected", translatable("It asks for {bounds}."))
BLOCKS = Sentence("blocks", translatable("It is blocking, so the period was not judged."))
EXPECTATIONS_SKIPPED = Rule(
    "expectations_over_limit",
    translatable("The expectations were not checked: {rows:,} rows is over max_rows ({limit:,})."),
    kind=AlertKind.QUALITY,
)

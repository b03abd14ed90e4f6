"""Rules about the runs themselves. The pipeline raises them, and a later run that succeeds ends them."""

from functools import partial

from psi_core.stats.alert_kinds import AlertKind, Severity
from psi_core.stats.rules.rule import Rule
from psi_core.wording import translatable

_run_rule = partial(Rule, kind=AlertKind.PIPELINE, severity=Severity.CRITICAL, is_cause=False)

RUN_FAILED = _run_rule("run_failed", translatable("The run failed: {cause}"))
OUTCOMES_FAILED = _run_rule("outcomes_failed", translatable("The outcomes could not be counted: {cause}"))
FILE_BROKEN = _run_rule("file_broken", translatable("The monitor cannot run until its file is mended: {cause}"))
OVERDUE = _run_rule("overdue", translatable("The period has no result, and its run is overdue."))

"""A rule is one record: nothing else needs to know of it."""

import sys

import pytest

from psi_core.stats import rules
from psi_core.stats.reasons import all_sentences
from psi_core.stats.rules.rule import has_causes

MODULE = """
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.rules.rule import ColumnRule, Found

MANY_MISSING = ColumnRule(
    "{code}",
    "{{count}} values are missing.",
    kind=AlertKind.QUALITY,
    test=lambda facts: [Found(dict(count=facts.now.missing))] if facts.now.missing > 40 else [],
    is_clear=lambda recheck: recheck.later.rows >= 1000,
)
"""


@pytest.fixture
def add_rule(tmp_path, monkeypatch):
    def add(code):
        (folder := tmp_path / "rules").mkdir()
        (folder / "added.py").write_text(MODULE.format(code=code))
        monkeypatch.setattr(rules, "__path__", [*rules.__path__, str(folder)])
        all_sentences.cache_clear()

    yield add
    all_sentences.cache_clear()
    has_causes.cache_clear()
    sys.modules.pop(f"{rules.__name__}.added", None)


def test_a_new_rule_raises_words_and_clears_its_alert(bench, add_rule):
    add_rule("many_missing")
    stored = []
    for number, shape in {4: {"rows": 1_900, "gaps": 0.03}, 5: {"rows": 900}, 6: {}}.items():
        bench.write(number, **shape)
        bench.run(number)
        stored += bench.query(
            "SELECT column_name, message, state FROM psi_alerts WHERE message LIKE '% values are missing.'"
        )
    assert [(column, state) for column, _, state in stored] == [
        ("income", state) for state in ("open", "open", "resolved")
    ]
    assert stored[0][1].endswith(" values are missing.")


def test_a_code_that_is_taken_is_refused(add_rule):
    add_rule("gap")
    with pytest.raises(ValueError, match=r"share a code: \['gap'\]"):
        all_sentences()

import re
import subprocess
import sys
from collections import Counter
from datetime import date
from functools import cache
from pathlib import Path
from string import Formatter

import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po

import psi_core
from psi_core.alerts.life import AlertState, EndedBy
from psi_core.periods import TITLES, Period, Schedule
from psi_core.privacy import IDENTIFIERS
from psi_core.stats.alert_kinds import AlertKind
from psi_core.stats.baseline import BaselineKind
from psi_core.stats.measures import all_measures
from psi_core.stats.profile import MISSING, OTHER
from psi_core.stats.results import Status
from psi_core.stats.settings import Kind, Role
from psi_core.store.revisions import Cause
from psi_core.store.trail import Action
from psi_core.wording.language import Language

PACKAGE = Path(psi_core.__file__).parent
CALLS = {"language": None, "self": None, "translatable": None, "NotPickedError": None, "in_context": ((1, "c"), 2)}
READERS = [("**.py", "python"), ("**.html", "jinja2")]


@cache
def in_use():
    """Each message as (context, English): those that Babel finds, and the stored words that are shown."""
    found = extract_from_dir(PACKAGE, READERS, {"**.html": {"silent": "false"}}, CALLS)
    kinds = Status, AlertKind, AlertState, EndedBy, Action, Cause, BaselineKind, Kind, Role, Schedule
    words = [word.replace("_", " ") for kind in kinds for word in kind]
    words += [text for measure in all_measures() for text in (measure.title, measure.description) if text != "PSI"]
    words += [*TITLES.values(), MISSING, OTHER, IDENTIFIERS, "holds times", "holds nested values"]
    return {(context, english) for _, _, english, _, context in found} | {(None, word) for word in words}


@cache
def entries():
    found = []
    for path in (PACKAGE / "wording" / "zh").glob("*.po"):
        with path.open("rb") as file:
            found += [entry for entry in read_po(file, abort_invalid=True) if entry.id]
    return found


def placeholders(template):
    """With their formats. A date's format and parts are each language's own."""
    fields = [(name, form) for _, name, form, _ in Formatter().parse(template) if name is not None]
    return {(name.split(".")[0], "" if re.match("%[a-zA-Z]", form) else form) for name, form in fields}


def test_every_message_has_its_chinese():
    assert len(in_use()) > 200
    assert in_use() - {(entry.context, entry.id) for entry in entries() if entry.string and not entry.fuzzy} == set()


def test_every_entry_is_in_use_and_stands_once_without_a_line_number():
    counts = Counter((entry.context, entry.id) for entry in entries())
    assert counts.keys() - in_use() == set()
    assert [key for key, count in counts.items() if count > 1] == []
    assert [entry.id for entry in entries() if entry.locations] == []


def test_the_chinese_has_the_same_placeholders():
    assert [entry.id for entry in entries() if placeholders(entry.id) != placeholders(entry.string)] == []


@pytest.mark.parametrize(
    ("end", "english", "chinese"),
    [
        (date(2024, 4, 2), "2024-04-01", "2024-04-01"),
        (date(2024, 4, 8), "week of 2024-04-01", "2024-04-01 当周"),
        (date(2024, 5, 1), "April 2024", "2024年4月"),
        (date(2024, 7, 1), "Q2 2024", "2024年第2季度"),
    ],
)
def test_a_period_has_a_title_in_each_language(end, english, chinese):
    assert [Language.named(code).period(Period(date(2024, 4, 1), end)) for code in ("en", "zh")] == [english, chinese]


def test_a_context_picks_its_own_translation():
    chinese = Language.named("zh")
    assert (chinese(", "), chinese.in_context("list", ", ")) == ("，", "、")


def test_english_does_not_load_babel():
    program = (
        "import sys; from psi_core.wording.language import Language; Language.named('en')('Rows'); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, text=True).stdout.split()
    assert "psi_core.wording.language" in loaded
    assert "babel" not in loaded

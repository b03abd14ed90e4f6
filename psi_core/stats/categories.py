"""The one spelling of a category, whichever type it arrived in."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

MISSING_MARKERS = ("NA", "N/A", "#N/A", "n/a", "NULL", "null", "Null", "NaN", "nan", "NAN", "<NA>", r"\N", ".")
"""Words that exports write for a missing value. One that the baseline holds as a category stays a category."""

NOT_CANONICAL = (
    r"^ | $|[\x00-\x1f\x85]|[^\P{Z} ]"
    r"|[\p{M}\x{1100}-\x{11ff}\x{2000}-\x{212b}\x{f900}-\x{faff}]"
    r"|^-?\d+\.(\d*0)?$|^(?i:true|false)$"
)
"""In RE2's syntax, the text that `canonical` may change, so that an engine can pass over the rest."""

_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f]")
_DECIMAL = re.compile(r"-?\d+\.\d*")


def canonical(value: object) -> str:
    """1, 1.0 and " 1" are "1"; True and "TRUE" are "true". Missing values are the empty string."""
    if isinstance(value, str):
        return _canonical_text(value)
    if value is None or value != value:
        return ""
    if not isinstance(value, bool):
        number = Decimal(str(value))
        value = format(number if number else 0, "f")
    return _canonical_text(str(value))


@lru_cache(maxsize=20_000)  # Every batch brings the same few names.
def _canonical_text(text: str) -> str:
    text = text.strip()
    if not text.isascii():
        # macOS saves an accent apart from its letter, and spreadsheets keep no-break spaces.
        text = _SPACE.sub(" ", unicodedata.normalize("NFC", text))
    if _DECIMAL.fullmatch(text):
        return text.rstrip("0").rstrip(".")
    return text.lower() if text.lower() in ("true", "false") else text

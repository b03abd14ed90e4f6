"""When two spellings are one name: of a column, or of a category."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import compress, repeat

_WORD_GAP = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=[^\W_])|(?<=\d)[\s_-]+(?=[^\W\d_])")
"""What parts two words. A gap between digits is no such thing, since x_1_11 is not x_11_1."""
_TYPED_MARKS = dict(zip("‘’“”–—", "''\"\"--", strict=True))
"""What was typed where a word processor put curly quotes and long dashes."""


@lru_cache(maxsize=50_000)
def column_key(name: str) -> str:
    """What scored_at, ScoredAt and "Scored At" have in common."""
    return re.sub(
        r"(?<=\d)[\s-]+(?=\d)", "_", _WORD_GAP.sub("", unicodedata.normalize("NFKC", name).strip().casefold())
    )


def bare_values(values: Sequence[str]) -> Iterator[str]:
    """Categories without case, width, or quotes and stops around them. Signs stay, since A+ is not A-."""
    # As one text, a batch's many thousand values take a fraction of the time. No category holds a NUL.
    text = unicodedata.normalize("NFKC", "\0".join(values)).casefold()
    for curly, typed in _TYPED_MARKS.items():
        text = text.replace(curly, typed)
    unquoted = map(str.strip, " ".join(text.split()).split("\0") if values else (), repeat("\"' "))
    return map(str.rstrip, unquoted, repeat(".,;。 "))


class KnownValues:
    """Finds the known category that a value is another spelling of, as APP and "app." are of app."""

    def __init__(self, homes: Mapping[str, object]) -> None:
        """`homes` says where each known value is counted. A spelling that could go to two homes goes to neither."""
        alike: dict[str, list[str]] = {}
        for bare, value in zip(bare_values(list(homes)), homes, strict=True):
            alike.setdefault(bare, []).append(value)
        self._homes = homes
        self._by_bare = {bare: same[0] for bare, same in alike.items() if bare and len(set(map(homes.get, same))) == 1}

    @classmethod
    def apart(cls, values: Sequence[str]) -> KnownValues:
        return cls({value: value for value in values})

    def spelt_anew(self, values: Sequence[str]) -> dict[str, str]:
        """The known value for each of these that is a new spelling."""
        found = list(map(self._by_bare.get, bare_values(values)))
        pairs = zip(compress(values, found), filter(None, found), strict=True)
        return {value: known for value, known in pairs if value not in self._homes}

"""Numbers that arrive as text."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from psi_core.engine.buffers import filled, from_numpy, from_texts
from psi_core.stats.categories import MISSING_MARKERS

_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity))$"


def parse_numbers(
    text: pa.Array, field: pa.Field, missing_values: Sequence[str]
) -> tuple[NDArray[np.float64], NDArray[np.bool_] | None]:
    """The values, NaN where missing or unreadable, and which are unreadable if any is."""
    try:
        return filled(text.cast(pa.float64()), np.nan), None
    except pa.ArrowInvalid:
        pass
    text = pc.utf8_trim_whitespace(text)
    missing = filled(pc.is_in(text, from_texts(["", *MISSING_MARKERS, *missing_values])), True)
    missing = missing | filled(text.is_null(), True)
    bare = pc.replace_substring_regex(text, r"^\p{Sc}\s*|,(\d{3})", r"\1")
    readable = filled(pc.match_substring_regex(bare, _NUMBER), False)
    values = np.full(len(text), np.nan)
    values[readable] = filled(bare.filter(from_numpy(readable)).cast(pa.float64()), np.nan)
    return values, ~(readable | missing)

"""The errors that users see as one message, without a traceback."""

import os
import re
from collections.abc import Iterable
from difflib import get_close_matches

from psi_core.privacy import shape

_VALUE = re.compile(r"^[\W\d_]*\d[\W\d_]*$|\w@\w|\d{7}|\d[-/.:]\d+[-/.:]\d|^\d+ \w+ \w")
"""A number, an email address, a long code, a date or a street address."""


class PsiError(Exception):
    """The run failed for a reason outside its settings, such as a database that is down."""

    exit_status = 1


class InputError(PsiError, ValueError):
    """The settings or the data are wrong. Trying again will not help."""

    exit_status = 2


class ColumnError(InputError):
    """An input error about one named column, so that a caller can add the line that names it."""

    def __init__(self, column: str, message: str) -> None:
        super().__init__(message)
        self.column = column


class NotDueError(InputError):
    """The period is not to be judged: it is not over, or it is part of the development baseline."""


class GoneError(InputError):
    """The source no longer holds the period, and never will again."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing if no choice is near."""
    by_lower = {choice.lower(): choice for choice in choices}
    near = get_close_matches(word.lower(), by_lower, n=1)
    return f' Did you mean "{by_lower[near[0]]}"?' if near else ""


def no_such_column(name: str, where: str, columns: Iterable[str]) -> ColumnError:
    names = list(columns)
    # In a file that has lost its header, the names are a customer's row.
    is_row = any(map(_VALUE.search, names))
    listed = ", ".join(map(shape, names[:12]) if is_row else names[:12]) + (", ..." if len(names) > 12 else "")
    lead = "Its header may be a row of data, shaped like" if is_row else "Its columns are"
    hint = did_you_mean(name, names) or (f" {lead}: {listed}." if names else " It is empty.")
    return ColumnError(name, f'column "{name}" is not in {where}.{hint}')


def reason_of(error: Exception) -> str:
    """A library's error in one line. Its words stay, and any value that it may go on to quote becomes its shape."""
    text = str(error).strip().partition("\n")[0].rstrip(".")
    if isinstance(error, OSError):
        return os.strerror(error.errno) if error.errno else text
    words = re.split(r"""[:'"`\d]""", text, maxsplit=1)[0]
    return words + shape(text[len(words) :]) if words != text else text

"""Keeping text that holds a NUL, which PostgreSQL refuses in text and cannot read out of JSON.

There it is stored as U+FDD0, a character that Unicode reserves for a program's own use, and comes back as a NUL.
"""

import json
import re
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json

_STAND_IN = "\ufdd0"
_JSON_NUL = r"\u0000"
_JSON_ESCAPE = re.compile(r"\\(?:\\|u0000)")  # An escaped backslash is matched too, as u0000 may follow it.


class _PostgresText(sa.TypeDecorator[str]):
    impl = sa.Text
    cache_ok = True

    def __init__(self, nul: str) -> None:
        super().__init__()
        self.nul = nul

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace(self.nul, _STAND_IN)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace(_STAND_IN, self.nul)


Text = sa.Text().with_variant(_PostgresText("\0"), "postgresql")
JsonAsText = sa.Text().with_variant(_PostgresText(_JSON_NUL), "postgresql")
"""For reading a JSON column without parsing it."""


def json_text(value: Any) -> str:
    """What `json.dumps` gives, without spaces. It writes numbers several times as fast."""
    return to_json(value, ensure_ascii=True).decode()


def dump_json(value: Any) -> str:
    return _JSON_ESCAPE.sub(lambda escape: _STAND_IN if escape[0] == _JSON_NUL else escape[0], json_text(value))


def load_json(stored: bytes | str) -> Any:
    return json.loads((stored if isinstance(stored, str) else stored.decode()).replace(_STAND_IN, _JSON_NUL))

"""From what was typed after `psi init` to the `source:` block, without its secrets."""

import os
import re
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from psi_core.errors import InputError
from psi_core.secrets import VARIABLE, Secrets
from psi_core.sources.listing import is_url

_DATABASE_FILES = {".db": "sqlite", ".sqlite": "sqlite", ".sqlite3": "sqlite", ".duckdb": "duckdb"}
_STORES = ("s3://", "gs://", "gcs://", "abfs://", "abfss://", "hdfs://", "file://")
_SECRET = re.compile(r"(?i)://([^/@:]*:.+@|.*(password|pwd|token|secret|\?.*(key|sig))\w*(=|%3D))")
_FILE_URL = re.compile(r"(sqlite|duckdb):///(.+)")
URL_VARIABLE = "SOURCE_URL"


def source_block(data: str, table: str | None, query: str | None) -> dict[str, Any]:
    """It is relative to the working folder."""
    if dialect := _DATABASE_FILES.get(Path(data).suffix.lower()):
        data = data if "://" in data else f"{dialect}:///{data}"
    resolved = Secrets().resolve(data)
    if not (table or query) and ("://" not in resolved or resolved.startswith(_STORES)):
        return {"path": data}
    return {"url": data} | ({"query": query} if query else {"table": table or _only_table(data)})


def _only_table(url: str) -> str:
    import sqlalchemy as sa

    from psi_core.sources.sql.database import Database

    database = Database(url, Path(), Secrets(), ZoneInfo("UTC"))
    with database.reading() as connection:
        names = sa.inspect(connection).get_table_names()
    if len(names) != 1:
        raise InputError(
            f"give --table or --query. The tables in {database.label} are: {', '.join(names[:30]) or 'none'}."
        )
    return names[0]


def as_written(block: dict[str, Any], folder: Path | None) -> dict[str, Any]:
    """The block for a file in `folder`, or for a file anywhere."""
    key = "path" if "path" in block else "url"
    place = block[key]

    def moved(path: str) -> str:
        absolute = Path(path).expanduser().absolute()
        relative = os.path.relpath(absolute, folder.resolve()) if folder else None
        return relative if relative and not Path(path).is_absolute() else str(absolute)

    if _SECRET.search(re.sub(rf"(:|\w+=){VARIABLE.pattern}", "", place)):
        return block | {key: f"${{{_variable_of(place)}}}"}
    if VARIABLE.search(place):
        return block
    if file := _FILE_URL.fullmatch(place):
        place = f"{file[1]}:///{moved(file[2])}"
    elif key == "path" and not is_url(place):
        place = moved(place)
    return block | {key: place}


def _variable_of(url: str) -> str:
    """The shell has usually just expanded it."""
    return next((name for name, value in os.environ.items() if value == url and name != "_"), URL_VARIABLE)

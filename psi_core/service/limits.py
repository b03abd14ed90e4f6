"""How much one request may hold."""

from starlette.exceptions import HTTPException

MAX_BYTES = 32 << 20
MAX_ROWS = 1_000_000
MAX_VALUES = 50_000_000
"""Rows times columns. Parquet can hold billions of equal values in a few bytes."""


def check_bytes(size: int, when: str = "") -> None:
    if size > MAX_BYTES:
        raise _too_large(f"{MAX_BYTES >> 20} MiB {when}".strip())


def check_rows(rows: int, values: int = 0) -> None:
    if rows > MAX_ROWS:
        raise _too_large(f"{MAX_ROWS:,} rows")
    if values > MAX_VALUES:
        raise _too_large(f"{MAX_VALUES:,} values")


def check_objects(json: bytes) -> None:
    """Before parsing, since ten million empty objects fit in a body and would take a gigabyte."""
    if len(json) > 2 * MAX_ROWS and json.count(b"{") + json.count(b"[") > MAX_ROWS + 1:
        raise _too_large(f"{MAX_ROWS:,} rows, nested objects and lists")


def _too_large(limit: str) -> HTTPException:
    return HTTPException(413, f"the body is over the limit of {limit}. Send fewer rows, or send them as events.")

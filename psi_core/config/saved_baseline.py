"""A fitted baseline and its settings as a JSON file, which every later release must open."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from psi_core import __version__
from psi_core.config.kept import method_among
from psi_core.errors import InputError, did_you_mean
from psi_core.stats.baseline import Baseline
from psi_core.stats.names import column_key
from psi_core.stats.settings import Method

FORMAT = "psi-monitor baseline"
VERSION = 1
"""Raise it when an earlier release would misread the file, and go on reading the earlier versions."""
MAX_BYTES = 500_000_000


@cache
def _adapter() -> TypeAdapter[Baseline]:
    return TypeAdapter(Baseline)


def _checksum(settings: Any, baseline: Any) -> str:
    """A hash of the content, so that new line ends or indents do not change it."""
    return hashlib.sha256(json.dumps([settings, baseline], sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class SavedBaseline:
    baseline: Baseline
    settings: Mapping[str, Any]
    """The options that it was fitted with, as `plain_options` gives them."""
    label: str = "the baseline"
    checksum: str = ""
    """That of the file that it was read from."""

    def as_json(self) -> bytes:
        content = {"settings": dict(self.settings), "baseline": json.loads(_adapter().dump_json(self.baseline))}
        head = {"format": FORMAT, "version": VERSION, "written_by": __version__, "sha256": _checksum(**content)}
        lines = (f'"{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in (head | content).items())
        return ("{\n" + ",\n".join(lines) + "\n}\n").encode()

    @classmethod
    def read(cls, path: Path) -> SavedBaseline:
        content = _content(path)
        settings, baseline = content.get("settings"), content.get("baseline")
        if isinstance(version := content.get("version"), int) and version > VERSION:
            raise InputError(
                f"{path.name} is a saved baseline of version {version}, and this release reads up to version "
                f"{VERSION}. Upgrade psi-monitor."
            )
        if (
            version != VERSION
            or not isinstance(settings, dict)
            or content.get("sha256") != _checksum(settings, baseline)
        ):
            raise _damaged(path)
        try:
            return cls(_adapter().validate_json(json.dumps(baseline)), settings, path.name, content["sha256"])
        except ValidationError:
            raise _damaged(path) from None

    @cached_property
    def method(self) -> Method:
        return method_among(self.settings)

    @property
    def fingerprint(self) -> str:
        return f"{self.label}: saved baseline, sha256 {self.checksum}"

    def refuse_other_fit(self, method: Method, time_column: str | None) -> None:
        """Refuses settings that would have given other bins or columns, as the rows are not there to fit again."""
        fitted, wanted, columns = self.method.binning(), method.binning(), self.baseline.binning.columns
        for key in fitted:
            if fitted[key] != wanted[key]:
                before, now = (json.dumps(side[key], ensure_ascii=False) for side in (fitted, wanted))
                raise InputError(
                    f"{self.label} was fitted with `{key}` as {before}, and the settings give {now}. "
                    "Leave that setting out, or fit the baseline again."
                )
        for name in method.columns:
            if name not in columns and name not in self.method.columns:
                raise InputError(f'column "{name}" is not in {self.label}.{did_you_mean(name, columns)}')
        if time_column and column_key(time_column) in map(column_key, columns):
            raise InputError(
                f'{self.label} has the time column "{time_column}" as a feature. Fit it again with that `time_column`.'
            )


def starts_as_saved(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return f'"{FORMAT}"'.encode() in file.read(4096)
    return False


def _content(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name} is over the limit of {MAX_BYTES:,} bytes for a saved baseline.")
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    except json.JSONDecodeError, UnicodeDecodeError, RecursionError:
        raise (_damaged if starts_as_saved(path) else _foreign)(path) from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise _foreign(path)
    return content


def _foreign(path: Path) -> InputError:
    return InputError(f"{path.name} is not a saved baseline. `psi fit` and `psi_core.fit(...).save` write those.")


def _damaged(path: Path) -> InputError:
    return InputError(f"{path.name} is damaged, or was edited after it was saved. Restore it, or fit it again.")

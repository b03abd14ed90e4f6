"""The keyword options of `psi_core.compare`, which are a monitor file's keys."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from psi_core.config.method import ColumnOptions, MethodOptions
from psi_core.config.problems import describe
from psi_core.config.source import ReadingSettings
from psi_core.errors import InputError
from psi_core.stats.settings import Method


class _Options(MethodOptions, ColumnOptions, ReadingSettings):
    pass


def split_options(options: Mapping[str, Any]) -> tuple[Method, dict[str, Any]]:
    """The method, and how to read files."""
    try:
        valid = _Options.model_validate(options)
    except ValidationError as error:
        raise InputError(describe(error, _Options, options)[1]) from None
    given = valid.model_fields_set
    for_columns = {key: getattr(valid, key) for key in given & (ColumnOptions.model_fields.keys() - {"thresholds"})}
    method = valid.model_copy(update={"defaults": valid.defaults.model_copy(update=for_columns)}).method()
    return method, {key: getattr(valid, key) for key in given & ReadingSettings.model_fields.keys()}

"""`psi fit`"""

from pathlib import Path
from typing import Annotated

import typer

from psi_core import comparison
from psi_core.cli.arguments import with_groups
from psi_core.cli.compare_options import SharedOptions
from psi_core.cli.terminal import say
from psi_core.errors import InputError
from psi_core.reports.writers.saving import suffix_of


@with_groups
def fit(
    baseline: Annotated[str, typer.Argument(help="A file, glob or folder: Parquet, CSV and more. Or a table of bins.")],
    out: Annotated[Path, typer.Option(help="The .json file to save it in.")],
    shared: SharedOptions,
) -> None:
    suffix_of(out, (".json",))
    if out.exists() and Path(baseline).exists() and out.samefile(baseline):
        raise InputError(f"--out would overwrite the data in {baseline}. Give another name.")
    fitted = comparison.fit(baseline, **shared.keywords(with_times=True))
    fitted.save(out)
    for line in (*repr(fitted).splitlines(), f"Saved in {out}."):
        say(line)

"""Finding monitor files."""

import os
from pathlib import Path

from psi_core.config.document import Document
from psi_core.config.monitor import Monitor
from psi_core.config.notify import DigestSettings
from psi_core.config.shared import digest_settings, read_shared, with_shared
from psi_core.errors import InputError, did_you_mean

_SUFFIXES = (".yaml", ".yml")


def monitors_folder() -> Path:
    return Path(os.environ.get("PSI_MONITORS") or "config/monitors")


def load_monitor(path: Path) -> Monitor:
    return _load(path, read_shared(path.absolute().parent))


def load_digest(folder: Path) -> DigestSettings | None:
    """None if the folder's shared settings ask for no digest."""
    shared = read_shared(folder)
    return digest_settings(shared) if shared else None


def _load(path: Path, shared: Document | None) -> Monitor:
    own = Document.read(path.absolute())
    return Monitor.from_document(with_shared(own, shared) if shared else own)


def load_folder(folder: Path) -> dict[Path, Monitor | InputError]:
    """Each file's monitor, or what is wrong with it. Names that start with _ or . are not monitors."""
    if not folder.is_dir():
        raise InputError(f"there is no folder of monitor files at {folder}. Set PSI_MONITORS, or give a file's path.")
    found: dict[Path, Monitor | InputError] = {}
    # A monitor's two DAGs are psi_<name> and psi_<name>_baseline, so it takes both names.
    taken: dict[str, Path] = {}
    paths = [one for one in sorted(folder.iterdir()) if one.suffix.lower() in _SUFFIXES and one.name[0] not in "_."]
    try:
        shared = read_shared(folder)
    except InputError as error:
        return dict.fromkeys(paths, error)
    if shared and "digest" in shared.data:
        taken["digest"] = shared.path  # Its DAG is psi_digest.
    for path in paths:
        try:
            monitor = _load(path, shared)
            names = monitor.name, f"{monitor.name}_baseline"
            if other := next((taken[name] for name in names if name in taken), None):
                raise monitor.document.error(("name",), f'the name "{monitor.name}" clashes with that in {other.name}.')
            taken |= dict.fromkeys(names, path)
            found[path] = monitor
        except InputError as error:
            found[path] = error
    return found


def find_monitor(name_or_path: str, folder: Path | None = None) -> Monitor:
    path = Path(name_or_path)
    if path.suffix.lower() in _SUFFIXES or path.is_file():
        return load_monitor(path)
    folder = folder or monitors_folder()
    loaded = load_folder(folder)
    monitors = {one.name: one for one in loaded.values() if isinstance(one, Monitor)}
    if name_or_path in monitors:
        return monitors[name_or_path]
    broken = {file: error for file, error in loaded.items() if isinstance(error, InputError)}
    for file, error in broken.items():
        if file.stem == name_or_path:
            raise error
    hint = did_you_mean(name_or_path, monitors) or "".join(
        f" It may be in {error}" for error in list(broken.values())[:1]
    )
    raise InputError(f'there is no monitor named "{name_or_path}" in {folder}.{hint}')

"""Telling one build of CLASS from another, which its version string cannot do."""

from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from ..support.files import checksum, fingerprint, named_files

CODE = ("*.so", "*.py")
# Not `distortions`, where CLASS itself writes files as it runs.
DATA = ("bbn/*.dat", "HyRec2020/*.dat", "heating/*.dat")


def build_fingerprint(classy: ModuleType, settings: Mapping[str, Any] | None = None) -> str:
    """Return a key that changes with CLASS's compiled code or with a file that it reads.

    A build keeps its key when it is moved. Compiling the same source again may change it.

    Parameters
    ----------
    classy
        The imported `classy` module.
    settings
        CLASS's arguments. The files that they name count too, as in `ncdm_psd_filenames`,
        `sBBN file` or `command`. The values themselves do not.
    """
    settings, module = settings or {}, Path(str(classy.__file__))
    base = base_path(classy, settings)
    files = _matching(module.parent, CODE) if hasattr(classy, "__path__") else [module]
    files += _matching(base / "external", DATA) + named_files(settings, base)
    return fingerprint([checksum(file) for file in files])


def base_path(classy: ModuleType, settings: Mapping[str, Any]) -> Path:
    """Return the folder that CLASS puts before the name of each of its data files."""
    if "base_path" in settings:
        return Path(settings["base_path"])
    # A build that carries no data reads that of the source tree around it.
    folders = Path(str(classy.__file__)).parents
    return next((f for f in folders if (f / "external" / "bbn").is_dir()), folders[0])


def _matching(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    return [file for pattern in patterns for file in sorted(folder.glob(pattern))]

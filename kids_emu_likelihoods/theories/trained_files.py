"""From the `physics` option to a trained emulator."""

from functools import lru_cache
from pathlib import Path

from ..emulation.power import PowerEmulator
from ..errors import InputError
from ..files import checksum

FOLDER = Path(__file__).with_name("trained")


def shipped() -> dict[str, Path]:
    """The files that come with the package, by the name of their physics."""
    return {path.stem: path for path in sorted(FOLDER.glob("*.npz"))}


def trained_file(physics: str | Path) -> Path:
    """The shipped file that `physics` names, or else the file at that path."""
    path = shipped().get(str(physics).lower()) or Path(str(physics)).expanduser()
    if not path.is_file():
        raise InputError(
            f"`physics: {physics}` is neither a trained file nor one of {', '.join(shipped())}."
        )
    return path


def load_emulator(physics: str | Path) -> PowerEmulator:
    """The emulator that `physics` names."""
    path = trained_file(physics)
    return _load(path, checksum(path))


@lru_cache(maxsize=4)
def _load(path: Path, _checksum: str) -> PowerEmulator:
    return PowerEmulator.load(path)

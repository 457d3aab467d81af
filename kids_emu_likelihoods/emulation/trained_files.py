"""From the `physics` option to a trained emulator."""

from functools import lru_cache
from pathlib import Path

from ..errors import InputError
from ..support.files import checksum
from .power import PowerEmulator

FOLDER = Path(__file__).with_name("trained")


def shipped() -> dict[str, Path]:
    """List the trained files that come with the package, by the name of their physics."""
    return {path.stem: path for path in sorted(FOLDER.glob("*.npz"))}


def trained_file(physics: str | Path) -> Path:
    """Find the shipped file that `physics` names, or else the file at that path."""
    path = shipped().get(str(physics).lower()) or Path(str(physics)).expanduser()
    if not path.is_file():
        raise InputError(
            f"`physics: {physics}` is neither a trained file nor one of {', '.join(shipped())}."
        )
    return path


def load_emulator(physics: str | Path) -> PowerEmulator:
    """Load the emulator of a shipped `physics`, or of the trained file at that path."""
    path = trained_file(physics)
    return _load(path, checksum(path))


@lru_cache(maxsize=4)
def _load(path: Path, _checksum: str) -> PowerEmulator:
    return PowerEmulator.load(path)

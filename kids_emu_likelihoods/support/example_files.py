"""The example run files that ship with the package."""

from pathlib import Path

from ..errors import InputError
from . import options
from .files import write_text


def examples() -> dict[str, str]:
    """Read the text of each example yaml, by name."""
    installed, checkout = Path(__file__).parents[1] / "examples", Path(__file__).parents[2] / "yaml"
    files = sorted((installed if installed.is_dir() else checkout).glob("*.yaml"))
    return {file.stem: file.read_text(encoding="utf-8") for file in files}


def copy_example(name: str = "quickstart", to: str | Path = ".", *, force: bool = False) -> Path:
    """Copy an example to the folder or yaml file `to`, and return the copy's path."""
    name = options.choice("example", name.removesuffix(".yaml"), examples())
    path = Path(to) if Path(to).suffix in (".yaml", ".yml") else Path(to, f"{name}.yaml")
    if path.exists() and not force:
        raise InputError(f"{path} exists. Choose another name, or replace it with --force.")
    write_text(path, examples()[name])
    return path

"""The line of MontePython's param files that names CLASS's table of helium abundances."""

import os
from pathlib import Path
from typing import Any

from ..cosmology.boltzmann import import_classy
from ..cosmology.builds import base_path
from ..errors import InputError

BBN_FILE = "sBBN file"


def names_class_table(args: dict[str, Any], source: str) -> bool:
    """Say whether CLASS's arguments name a helium table in `source`, CLASS's source folder."""
    file = Path(args.get(BBN_FILE, ""))
    return file.is_relative_to(source) and file.name.startswith("sBBN")


def locate_table(args: dict[str, Any], source: str) -> None:
    """Rewrite the table's path in CLASS's arguments, so that CLASS finds the file.

    MontePython gives a full path, under `source` for CLASS's own tables. From version 3.3, where
    classy became a package, CLASS puts its own folder before whatever it is given.
    """
    if BBN_FILE not in args or not hasattr(classy := import_classy(), "__path__"):
        return
    base, given = base_path(classy, args).resolve(), Path(args[BBN_FILE])
    places = [given, Path(f"{base}/{given}")]
    places += [base / "external" / "bbn" / given.name] if names_class_table(args, source) else []
    if not (file := next(filter(Path.is_file, places), None)):
        raise InputError(f"The {BBN_FILE} {given} is missing. Correct or remove that line.")
    args[BBN_FILE] = f"/{os.path.relpath(file, base)}"

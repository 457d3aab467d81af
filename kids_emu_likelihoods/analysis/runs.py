"""A user's run file, on another theory than the one that it names."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cobaya import get_model
from cobaya.log import LoggedError, NoLogging
from cobaya.model import Model
from cobaya.yaml import InputSyntaxError, yaml_load_file

from ..errors import InputError
from ..support import options

BLOCKS = ("theory", "likelihood", "params", "prior", "packages_path")
SHARED_OPTIONS = ("physics", "bounds", "outside", "extra_args", "path", "ignore_obsolete")


def read_yaml(file: Path) -> dict[str, Any]:
    """Read a yaml file as Cobaya does, and refuse one that holds no mapping."""
    try:
        return options.mapping(str(file), yaml_load_file(str(file)))
    except (OSError, ValueError, InputSyntaxError) as error:
        raise InputError(f"{file} cannot be read as yaml: {error}") from None


def theory_options(info: Mapping[str, Any]) -> dict[str, Any]:
    """Pick the options of a run's theory that mean the same on each of this package's theories."""
    theories = options.mapping("theory", info.get("theory"))
    if len(theories) != 1 or "camb" in theories:
        raise InputError("The run must have one theory: classy, or one of kids_emu_likelihoods.")
    (given,) = theories.values()
    return {name: value for name, value in (given or {}).items() if name in SHARED_OPTIONS}


def theory_name(info: Mapping[str, Any]) -> str:
    """Give the name of a run's theory without its package, such as "Emulator"."""
    names = options.mapping("theory", info.get("theory"))
    return " + ".join(str(name).rpartition(".")[2] for name in names)


def is_emulated(info: Mapping[str, Any]) -> bool:
    """Say whether a run's theory is one of the emulators."""
    return theory_name(info) in ("Emulator", "MopedEmulator")


def model_of(
    info: Mapping[str, Any], theory: str | None = None, *, quiet: bool = True, **given: Any
) -> Model:
    """Build the Cobaya model of the run `info`.

    `theory` names one of this package's theories, to replace the run's own, and `given` holds its
    options. `quiet` hides Cobaya's log.
    """
    info = {name: info[name] for name in BLOCKS if name in info}
    if theory:
        info["theory"] = {f"kids_emu_likelihoods.{theory}": given}
    try:
        with NoLogging(logging.ERROR if quiet else logging.DEBUG):
            return get_model(info)
    except LoggedError as error:
        raise InputError(str(error)) from None

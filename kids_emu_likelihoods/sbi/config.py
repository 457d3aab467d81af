"""The description of one simulation-based analysis."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ..analysis.runs import read_yaml
from ..cosmology.parameters import without
from ..emulation.trained_files import shipped
from ..errors import InputError
from ..plugin.component import under_class_names
from ..support import options
from .learned import A_IA

KEYS = (
    "theory",
    "physics",
    "params",
    "survey",
    "spectra",
    "truth",
    "simulations",
    "networks",
    "seed",
)
# The defaults, and the limits.
SIZES = {"train": (3000, 200, 10**6), "test": (300, 20, 10**4), "fiducial": (300, 40, 10**4)}
NETWORKS = {"flows": (6, 1, 20), "components": (1, 1, 10)}
MOST_PARAMETERS = 12


@dataclass(frozen=True)
class Config:
    """The checked settings of one simulation-based analysis.

    Parameters
    ----------
    theory, physics
        "Emulator" or "CLASS" for the simulations' P(k,z), and the emulator's name or file.
    ranges, fixed
        The uniform priors of the parameters to infer, and the values of the others.
    survey
        The description that `Simulator` takes.
    spectra, truth
        The file of measured pseudo-C_ℓ, or else the parameters of a mock to analyse.
    sizes
        The numbers of `train`, `test` and `fiducial` simulations.
    networks
        The numbers of `flows` in the ensemble, and of `components` in the mixture network.
    """

    theory: str
    physics: str
    ranges: Mapping[str, tuple[float, float]]
    fixed: Mapping[str, float]
    survey: Mapping[str, Any]
    spectra: Path | None
    truth: Mapping[str, float]
    sizes: Mapping[str, int]
    networks: Mapping[str, int]
    seed: int

    @classmethod
    def read(cls, file: Path) -> Self:
        """Read and check a yaml file. The paths in it are relative to its own folder."""
        content = read_yaml(file)
        try:
            return cls._parse(options.mapping("the config", content, KEYS), file.parent.resolve())
        except InputError as error:
            raise InputError(f"{file}: {error}") from None

    @classmethod
    def _parse(cls, given: dict[str, Any], folder: Path) -> Self:
        def located(name: Any) -> str:
            return str(folder / Path(str(name)).expanduser())

        params = _named("params", given.get("params"))
        params.setdefault(A_IA, 0)
        ranges = {n: options.interval(n, v) for n, v in params.items() if isinstance(v, list)}
        options.integer("the number of ranges in `params`", len(ranges), 1, MOST_PARAMETERS)
        truth = _named("truth", given.get("truth"))
        if bool(truth) == bool(given.get("spectra")):
            raise InputError("Give `spectra`, a file of measured data, or `truth`, for a mock.")
        if truth and truth.keys() != ranges.keys():
            raise InputError(f"`truth` needs a value for each of {', '.join(ranges)}, and no more.")
        survey = options.mapping("survey", given.get("survey"))
        survey |= {
            n: located(survey[n]) for n in ("mask", "depth", "psf", "depth_nz") if survey.get(n)
        }
        if table := options.mapping("nz", survey.get("nz")).get("file"):
            survey["nz"] = survey["nz"] | {"file": located(table)}
        physics = str(given.get("physics", "hmcode2016"))
        return cls(
            theory=options.choice("theory", given.get("theory", "Emulator"), ("Emulator", "CLASS")),
            physics=physics.lower() if physics.lower() in shipped() else located(physics),
            ranges=ranges,
            fixed={n: options.number(n, v) for n, v in without(params, ranges).items()},
            survey=survey,
            spectra=None if truth else Path(located(given["spectra"])),
            truth={n: options.number(f"truth: {n}", truth[n], *ranges[n]) for n in ranges if truth},
            sizes=_integers("simulations", given.get("simulations"), SIZES),
            networks=_integers("networks", given.get("networks"), NETWORKS),
            seed=options.integer("seed", given.get("seed", 0), 0, 2**32),
        )


def _named(option: str, given: Any) -> dict[str, Any]:
    named = under_class_names(options.mapping(option, given))
    if nested := [name for name, value in named.items() if isinstance(value, Mapping)]:
        raise InputError(f"`{option}: {nested[0]}` must be a number, or [low, high] for a prior.")
    return named


def _integers(option: str, given: Any, known: Mapping[str, tuple[int, int, int]]) -> dict[str, int]:
    given = options.mapping(option, given, known)
    return {
        n: options.integer(n, given.get(n, usual), *limits) for n, (usual, *limits) in known.items()
    }

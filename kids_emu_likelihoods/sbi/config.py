"""The description of one simulation-based analysis."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from .. import options
from ..analysis.runs import read_yaml
from ..arrays import Array
from ..component import aliases
from ..compression.problem import Draw
from ..cosmology.boltzmann import Solver, class_arguments, import_classy
from ..cosmology.interface import Cosmology
from ..cosmology.parameters import VARIES, without
from ..emulation.design import design
from ..errors import InputError
from ..theories.evaluator import Evaluator, OutOfRange
from ..theories.trained_files import shipped, trained_file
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
    """`ranges` are the uniform priors of the parameters to learn, and `fixed` holds the rest."""

    theory: str
    physics: str
    ranges: Mapping[str, tuple[float, float]]
    fixed: Mapping[str, float]
    survey: Mapping[str, Any]
    spectra: Path | None  # the measured data, or else
    truth: Mapping[str, float]  # the parameters of a mock
    sizes: Mapping[str, int]
    networks: Mapping[str, int]
    seed: int

    @classmethod
    def read(cls, file: Path) -> Self:
        """Files that it names are relative to its own folder."""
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
        config = cls(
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
        config._require_covered()
        return config

    def _require_covered(self) -> None:
        unit = np.random.default_rng(0).uniform(-1, 2, (1000, len(self.ranges))).clip(0, 1)
        try:
            for x in self.low + unit * (self.high - self.low):
                self(x)
        except OutOfRange as excess:
            raise InputError(f"`params` reaches {excess}. Narrow the ranges.") from None
        if self.theory == "CLASS":
            import_classy()

    @cached_property
    def evaluator(self) -> Evaluator:
        settings = without({**self.fixed, **dict.fromkeys(self.ranges, VARIES)}, [A_IA])
        return Evaluator(settings, str(trained_file(self.physics)), {}, power=True)

    def points(self, label: str) -> Array:
        """A design over the prior, which keeps its first points when it grows."""
        unit = design(
            dict.fromkeys(map(str, range(len(self.ranges))), (0, 1)),
            self.sizes[label],
            f"{label} {self.seed}",
            to_edges=False,
        )
        return self.low + (self.high - self.low) * [list(point.values()) for point in unit]

    def cosmology(self, x: Array) -> Cosmology:
        """On the config's own theory."""
        if self.theory == "Emulator":
            return self(x).cosmology
        new_class, emulator = import_classy().Class, self.evaluator.emulator
        assert emulator
        args = {
            **self.evaluator.settings,
            **without(dict(zip(self.ranges, x, strict=True)), [A_IA]),
        }
        args |= {"output": "mPk", "z_max_pk": emulator.grid.z[-1]}
        return Solver(new_class, class_arguments(new_class, args))

    def __call__(self, x: Array) -> Draw:
        """The point `x` of the ranges, on the emulator."""
        values = {**self.fixed, **dict(zip(self.ranges, x.tolist(), strict=True))}
        point = self.evaluator(without(values, [A_IA]))
        assert point
        return Draw(point.cosmology, values | point.values, 0)

    @cached_property
    def low(self) -> Array:
        return np.array([low for low, _ in self.ranges.values()])

    @cached_property
    def high(self) -> Array:
        return np.array([high for _, high in self.ranges.values()])


class Prior:
    """A config's box, as the `Space` that compression explores. It is always on the emulator."""

    def __init__(self, config: Config) -> None:
        self.config, self.low, self.high = config, config.low, config.high
        self.start = self.mean = (self.low + self.high) / 2
        self.sigma = (self.high - self.low) / 12**0.5

    def __call__(self, x: Array) -> Draw | None:
        return self.config(x) if ((self.low <= x) & (x <= self.high)).all() else None


def _named(option: str, given: Any) -> dict[str, Any]:
    return {aliases().get(name, name): v for name, v in options.mapping(option, given).items()}


def _integers(option: str, given: Any, known: Mapping[str, tuple[int, int, int]]) -> dict[str, int]:
    given = options.mapping(option, given, known)
    return {
        n: options.integer(n, given.get(n, usual), *limits) for n, (usual, *limits) in known.items()
    }

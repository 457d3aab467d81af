"""A finished Cobaya chain, and the model that made it."""

import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from cobaya import load_samples
from cobaya.log import NoLogging
from cobaya.yaml import yaml_load_file

from .. import options
from ..errors import InputError
from .runs import model_of

SUFFIXES = (".updated.yaml", ".input.yaml", ".1.txt")


@dataclass(frozen=True)
class Chain:
    """The output of a run, less the share `burn_in` of its start."""

    prefix: Path
    burn_in: float = 0.3

    @classmethod
    def open(cls, name: str | Path, burn_in: float = 0.3) -> "Chain":
        """The chain with the output prefix `name`, or to which the file `name` belongs."""
        prefix = str(name)
        for suffix in SUFFIXES:
            prefix = prefix.removesuffix(suffix)
        for suffix in (".updated.yaml", ".1.txt"):
            if not Path(prefix + suffix).is_file():
                raise InputError(
                    f"There is no chain at {prefix}: {prefix}{suffix} is missing. Give the "
                    "`output` of a run's yaml, such as chains/quickstart, after the run."
                )
        return cls(Path(prefix), options.number("burn-in", burn_in, 0, 0.99))

    @cached_property
    def info(self) -> dict[str, Any]:
        return yaml_load_file(f"{self.prefix}.updated.yaml")

    @cached_property
    def samples(self) -> Any:
        """The samples, as GetDist's `MCSamples`."""
        rows = Path(f"{self.prefix}.1.txt").read_text().count("\n") - 1
        if rows < 20:
            raise InputError(f"{self.prefix} has only {max(rows, 0)} samples. Let it run longer.")
        with NoLogging(logging.WARNING):
            return load_samples(str(self.prefix.resolve()), skip=self.burn_in, to_getdist=True)

    @cached_property
    def model(self) -> Any:
        """The run's Cobaya model."""
        return model_of(self.info)

    def best_fit(self) -> dict[str, float]:
        """The sampled parameters of the sample with the highest posterior."""
        row = self.samples.loglikes.argmin()
        return {p: self.samples[p][row] for p in self.model.parameterization.sampled_params()}

    def file(self, ending: str) -> Path:
        return self.prefix.with_name(f"{self.prefix.name}.{ending}")

"""A finished Cobaya chain, and the model that made it."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from cobaya import run
from cobaya.input import update_info
from cobaya.log import LoggedError, NoLogging
from cobaya.model import Model
from cobaya.yaml import yaml_dump, yaml_load, yaml_load_file
from getdist import MCSamples
from scipy.stats import qmc

from ..arrays import Array
from ..errors import InputError
from ..support import options
from ..support.files import fingerprint
from ..support.runner import communicator
from .edges import Cut, find_cuts
from .runs import model_of, read_yaml
from .samples import as_getdist, effective_samples, read_rows

SUFFIXES = (".updated.yaml", ".input.yaml", ".1.txt")
HEADLINE = ("S8", "Omega_m", "sigma8")
# The options that do not change a posterior, and the parts of a parameter that do.
IMMATERIAL = {"path", "speed", "version", "input_params", "output_params", "stop_at_error"}
IMMATERIAL |= {"renames", "params", "python_path"}
POSTERIOR = ("theory", "likelihood", "params", "prior")
SHAPING = ("prior", "value")
BURN_IN = 0.3
FEWEST_INDEPENDENT = 50  # samples of each parameter, which give its mean to 0.14σ
EDGE_SAMPLES = 4000


@dataclass(frozen=True)
class Chain:
    """The output of a run, as samples of its posterior.

    `burn_in` is the share of each file's start to drop. Left out, it is `BURN_IN` for a Markov
    chain that still has its start, and otherwise 0.
    """

    prefix: Path
    burn_in: float | None = None

    def __post_init__(self) -> None:
        if self.burn_in is not None:
            options.number("burn-in", self.burn_in, 0, 0.99)

    @classmethod
    def open(cls, name: str | Path, burn_in: float | None = None) -> "Chain":
        """Open the chain with the output prefix `name`, or to which the file `name` belongs."""
        prefix = str(name)
        for suffix in SUFFIXES:
            prefix = prefix.removesuffix(suffix)
        if Path(prefix, "updated.yaml").is_file() and not Path(f"{prefix}.1.txt").is_file():
            raise InputError(
                f"The chain in {prefix} has no name. Give its run an `output` such as "
                f"{Path(prefix, 'run')}, or put `run.` before the names of its files."
            )
        for suffix in (".updated.yaml", ".1.txt"):
            if not Path(prefix + suffix).is_file():
                raise InputError(
                    f"There is no chain at {prefix}: {prefix}{suffix} is missing. Give the "
                    "`output` of a run's yaml, such as chains/quickstart, after the run."
                )
        return cls(Path(prefix), burn_in)

    @staticmethod
    def prefix_of(info: Mapping[str, Any], file: Path) -> Path:
        """Give the output prefix of the run `info`, which was read from the yaml `file`."""
        output = info.get("output")
        if not isinstance(output, str) or output.endswith("/") or not info.get("sampler"):
            raise InputError(f"{file} needs a `sampler`, and an `output` such as chains/run.")
        return Path(output)

    @classmethod
    def finished(
        cls, info: Mapping[str, Any], prefix: Path, burn_in: float | None = None
    ) -> "Chain":
        """Open the chain of the run `info`, after running or resuming it unless it converged."""
        chain = cls(prefix, burn_in)
        try:
            if chain.file("updated.yaml").exists():
                with NoLogging(logging.ERROR):
                    complete = yaml_load(yaml_dump(update_info(dict(info))))
                if unlike := chain.differences(complete, POSTERIOR):
                    raise InputError(
                        f"The chain at {prefix} is from another run: {'; '.join(unlike)}. Give "
                        "this run another `output`, or replace the chain with `cobaya-run -f`."
                    )
            # No rank may start the chain while another is still looking for it.
            if not communicator().allgather(chain.converged)[0]:
                run({**info, "output": str(prefix)}, resume=True, force=False)
        except LoggedError as error:
            raise InputError(str(error)) from None
        communicator().allgather(None)
        return cls.open(prefix, burn_in)

    @property
    def converged(self) -> bool:
        """Whether the sampler has finished. A nested sampler leaves no checkpoint to ask."""
        if not (checkpoint := self.file("checkpoint")).exists():
            return self.file("1.txt").exists() and bool(self._posts or not self.is_markov)
        samplers = yaml_load_file(str(checkpoint))["sampler"].values()
        return all(state.get("converged") for state in samplers)

    @property
    def identity(self) -> str:
        """A fingerprint of all that shapes the posterior, the data and the emulator included."""
        return identity_of(self.info)

    def differences(self, other: Mapping[str, Any], blocks: Sequence[str]) -> list[str]:
        """List up to five settings in `blocks` by which the run `other` has another posterior.

        `other` is a complete description, as in an updated.yaml.
        """
        ours, theirs = (dict(_material(info, blocks)) for info in (self.info, other))
        return [
            f"{name} is {ours.get(name, 'absent')} and {theirs.get(name, 'absent')}"
            for name in ours | theirs
            if ours.get(name) != theirs.get(name)
        ][:5]

    @cached_property
    def info(self) -> dict[str, Any]:
        """The run's complete description, from its updated.yaml."""
        return yaml_load_file(f"{self.prefix}.updated.yaml")

    @cached_property
    def _posts(self) -> list[dict[str, Any]]:
        """The input of each `post` that led here, latest first. It describes the chain before."""
        if not (file := self.file("input.yaml")).is_file() or "post" not in (
            info := read_yaml(file)
        ):
            return []
        parent = self.prefix.name.rpartition(".post.")[0]
        return [info, *(Chain(self.prefix.with_name(parent))._posts if parent else [])]

    @property
    def sampler(self) -> dict[str, Any]:
        """The `sampler` block of the run that drew the samples. `post` keeps it in its input."""
        blocks = (info.get("sampler") for info in (self.info, *self._posts))
        return next(filter(None, blocks), {"mcmc": None})

    @property
    def is_markov(self) -> bool:
        """Whether the rows are steps of a Markov chain, unlike those of a nested sampler."""
        return any("mcmc" in name.lower() for name in self.sampler)

    @property
    def temperature(self) -> float:
        """The temperature of the rows on disk. `post` leaves them at 1."""
        (given,) = self.sampler.values()
        return 1 if self._posts else (given or {}).get("temperature") or 1

    @property
    def _skipped(self) -> float:
        if self.burn_in is None:
            has_start = self.is_markov and not any(info["post"].get("skip") for info in self._posts)
            return BURN_IN * has_start
        if self.burn_in and "polychord" in self.sampler:
            raise InputError(
                f"{self.prefix} is from a nested sampler, whose first rows are the posterior's "
                "tails. Leave out --burn-in."
            )
        return self.burn_in

    @cached_property
    def samples(self) -> MCSamples:
        """The samples at temperature 1 and without their burn-in, as GetDist's `MCSamples`."""
        names, tables = read_rows(self.prefix, self._skipped)
        return as_getdist(names, tables, self.info, self.temperature, markov=self.is_markov)

    @cached_property
    def varying(self) -> list[str]:
        """The sampled and derived parameters, the headline ones first."""
        names = [
            name for name in self.samples.getParamNames().list() if np.ptp(self.samples[name]) > 0
        ]
        return sorted(names, key=lambda n: HEADLINE.index(n) if n in HEADLINE else len(HEADLINE))

    @cached_property
    def effective(self) -> Array:
        """The number of independent samples of each of `varying`."""
        return np.array([effective_samples(self.samples, name) for name in self.varying])

    @property
    def shortfall(self) -> str | None:
        """A sentence on why the samples are too few to stand for the posterior, or `None`."""
        if (effective := self.effective.min()) >= FEWEST_INDEPENDENT:
            return None
        cooled = self.temperature != 1
        return (
            f"{self.prefix} has too few effective samples{' at temperature 1' * cooled}: "
            f"{effective:.0f} of {self.varying[self.effective.argmin()]}, and "
            f"{FEWEST_INDEPENDENT} are needed. Let it run longer"
            f"{', or lower its `temperature`' * cooled}."
        )

    @cached_property
    def cuts(self) -> list[Cut]:
        """The ends of trained ranges that cut off the posterior."""
        # `post` cannot bring back the points that an earlier theory rejected.
        models = [model_of(info) for info in self._posts if _may_reject(info)]
        models += [self.model] if _may_reject(self.info) else []
        points = np.array([[*point.values()] for point in self.points(self.spread(EDGE_SAMPLES))])
        return [*{str(cut): cut for model in models for cut in find_cuts(model, points)}.values()]

    def spread(self, count: int) -> np.ndarray:
        """Choose the indices of `count` equally weighted samples, spread evenly over the chain.

        A larger `count` keeps the ones already chosen.
        """
        weight = np.cumsum(self.samples.weights)
        shares = qmc.Halton(1, scramble=False).fast_forward(1).random(count)[:, 0]
        return weight.searchsorted(shares * weight[-1])

    def points(self, rows: np.ndarray | Sequence[int]) -> list[dict[str, float]]:
        """Give the sampled parameters, by name, of the samples with the indices `rows`."""
        names = [name for name, entry in self.info["params"].items() if "prior" in entry]
        table = np.transpose([self.samples[name][rows] for name in names])
        return [dict(zip(names, row, strict=True)) for row in table.tolist()]

    @cached_property
    def model(self) -> Model:
        """The run's Cobaya model."""
        return model_of(self.info)

    def best_fit(self) -> dict[str, float]:
        """Find the sampled parameters of the sample with the highest posterior."""
        return self.points([self.samples.loglikes.argmin()])[0]

    def file(self, ending: str) -> Path:
        """Give the path of the chain's file with this `ending`, such as "updated.yaml"."""
        return self.prefix.with_name(f"{self.prefix.name}.{ending}")


def identity_of(info: Mapping[str, Any]) -> str:
    """Compute a fingerprint of all that shapes the posterior of a run's complete description."""
    settings = (re.sub(" at 0x[0-9a-fA-F]+", "", str(one)) for one in _material(info, POSTERIOR))
    return fingerprint(sorted(settings))


def _may_reject(info: Mapping[str, Any]) -> bool:
    """Whether a theory has trained ranges. If not, its code need not be installed to read on."""
    return any(
        "Emulator" in str(given.get("class") or name) or given.get("outside") == "reject"
        for name, given in (info.get("theory") or {}).items()
    )


def _material(info: Mapping[str, Any], blocks: Sequence[str]) -> Iterator[tuple[str, Any]]:
    """Each setting in `blocks` that shapes the posterior, with its name."""
    for block in blocks:
        for name, entry in (info.get(block) or {}).items():
            if not isinstance(entry, Mapping):
                yield f"{block} {name}", entry
            elif block == "params":
                yield from ((f"{name}: {k}", entry[k]) for k in SHAPING if k in entry)
            else:
                yield str(name), "present"
                yield from ((f"{name}: {k}", v) for k, v in entry.items() if k not in IMMATERIAL)

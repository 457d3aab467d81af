"""A finished Cobaya chain, and the model that made it."""

import glob
import logging
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from cobaya import load_samples, run
from cobaya.input import update_info
from cobaya.log import LoggedError, NoLogging
from cobaya.yaml import yaml_dump, yaml_load, yaml_load_file
from scipy.stats import qmc

from .. import options
from ..arrays import Array
from ..errors import InputError
from ..files import fingerprint
from ..runner import communicator
from .runs import model_of

SUFFIXES = (".updated.yaml", ".input.yaml", ".1.txt")
HEADLINE = ("S8", "Omega_m", "sigma8")
# The options that do not change a posterior, and the parts of a parameter that do.
IMMATERIAL = {"path", "speed", "version", "input_params", "output_params", "stop_at_error"}
IMMATERIAL |= {"renames", "params", "python_path"}
POSTERIOR = ("theory", "likelihood", "params", "prior")
SHAPING = ("prior", "value")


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

    @staticmethod
    def prefix_of(info: Mapping[str, Any], file: Path) -> Path:
        """Where the run that the yaml `file` describes keeps its chain."""
        output = info.get("output")
        if not isinstance(output, str) or output.endswith("/") or not info.get("sampler"):
            raise InputError(f"{file} needs a `sampler`, and an `output` such as chains/run.")
        return Path(output)

    @classmethod
    def finished(cls, info: Mapping[str, Any], prefix: Path, burn_in: float = 0.3) -> "Chain":
        """The chain of the run `info`, after running or resuming it if it has not converged."""
        chain = cls(prefix, options.number("burn-in", burn_in, 0, 0.99))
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
        """Whether the sampler has finished. Only Cobaya's mcmc leaves a checkpoint to ask."""
        if not (checkpoint := self.file("checkpoint")).exists():
            return self.file("1.txt").exists() and "mcmc" not in self.info["sampler"]
        samplers = yaml_load_file(str(checkpoint))["sampler"].values()
        return all(state.get("converged") for state in samplers)

    @property
    def identity(self) -> str:
        """It changes with whatever shapes the posterior, the data and the emulator included."""
        return fingerprint(sorted(map(str, _material(self.info, POSTERIOR))))

    def differences(self, other: Mapping[str, Any], blocks: Sequence[str]) -> list[str]:
        """In words, where another run's complete description gives another posterior."""
        ours, theirs = (dict(_material(info, blocks)) for info in (self.info, other))
        return [
            f"{name} is {ours.get(name, 'absent')} and {theirs.get(name, 'absent')}"
            for name in ours | theirs
            if ours.get(name) != theirs.get(name)
        ][:5]

    @cached_property
    def info(self) -> dict[str, Any]:
        return yaml_load_file(f"{self.prefix}.updated.yaml")

    @cached_property
    def samples(self) -> Any:
        """The samples, as GetDist's `MCSamples`."""
        rows = Path(f"{self.prefix}.1.txt").read_text().count("\n") - 1
        if rows < 20:
            raise InputError(f"{self.prefix} has only {max(rows, 0)} samples. Let it run longer.")
        with NoLogging(logging.WARNING), _whole_rows(self.prefix) as prefix:
            return load_samples(str(prefix), skip=self.burn_in or 0, to_getdist=True)

    @cached_property
    def varying(self) -> list[str]:
        """The sampled and derived parameters, the headline ones first."""
        names = [
            name
            for name in self.samples.getParamNames().list()
            if name in self.info["params"] and not name.startswith("chi2")
            if np.ptp(self.samples[name]) > 0
        ]
        return sorted(names, key=lambda n: HEADLINE.index(n) if n in HEADLINE else len(HEADLINE))

    @cached_property
    def effective(self) -> Array:
        """The number of independent samples of each of `varying`."""
        return np.array([self.samples.getEffectiveSamples(self.samples[n]) for n in self.varying])

    def spread(self, count: int) -> np.ndarray:
        """Rows that stand for equal weights, spread evenly. Asking for more keeps the first."""
        if (self.info["sampler"].get("mcmc") or {}).get("temperature") not in (None, 1):
            raise InputError(f"{self.prefix} is a tempered chain. Run it without `temperature`.")
        weight = np.cumsum(self.samples.weights)
        shares = qmc.Halton(1, scramble=False).fast_forward(1).random(count)[:, 0]
        return weight.searchsorted(shares * weight[-1])

    def points(self, rows: Any) -> list[dict[str, float]]:
        """The sampled parameters in each of `rows`."""
        names = [name for name, entry in self.info["params"].items() if "prior" in entry]
        table = np.transpose([self.samples[name][rows] for name in names])
        return [dict(zip(names, row, strict=True)) for row in table.tolist()]

    @cached_property
    def model(self) -> Any:
        """The run's Cobaya model."""
        return model_of(self.info)

    def best_fit(self) -> dict[str, float]:
        """The sampled parameters of the sample with the highest posterior."""
        return self.points([self.samples.loglikes.argmin()])[0]

    def file(self, ending: str) -> Path:
        return self.prefix.with_name(f"{self.prefix.name}.{ending}")


@contextmanager
def _whole_rows(prefix: Path) -> Iterator[Path]:
    """The prefix of a copy of the chain, less any row that a full disk or a kill cut short."""
    with tempfile.TemporaryDirectory() as folder:
        for file in prefix.parent.glob(f"{glob.escape(prefix.name)}.*"):
            if re.fullmatch(r"\.(\d+\.txt|updated\.yaml)", file.name.removeprefix(prefix.name)):
                text = file.read_bytes()
                Path(folder, file.name).write_bytes(text[: text.rfind(b"\n") + 1])
        yield Path(folder, prefix.name)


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

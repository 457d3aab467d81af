"""The Cobaya sampler: a thin adapter around `inference.sampling`."""

import logging
import re
import sys
import time
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cobaya.sampler
import numpy as np
from cobaya import mpi
from cobaya.collection import BaseCollection
from cobaya.log import LoggedError, NoLogging
from cobaya.theories.cosmo import BoltzmannBase
from cobaya.yaml import yaml_load_file
from tqdm import tqdm

from ..analysis.chains import identity_of
from ..errors import InputError
from ..inference.density import Density
from ..inference.sampling import exact, importance, methods
from ..inference.sampling.peak import best_fit
from ..inference.sampling.points import Samples
from ..inference.sampling.target import Batch, Target
from ..support import options
from ..support.journal import Journal
from ..support.ranks import Ranks
from .chain_files import chain_columns, write_table, write_yaml
from .component import PACKAGE
from .hooks import collection_of
from .stand_in import stand_in
from .theories.emulator import Emulator

EFFECTIVE_SAMPLES = (100, 2_000_000)
MOST_PARAMETERS = 200
ON_BOLTZMANN_CODE = 1000  # effective samples, unless the user asks for a number
ROUNDS_TO_ADAPT = 8  # in a usual run, for the estimate of its cost
FILES = ("journal.npz", "checkpoint", "logZ", "covmat", "best_fit.yaml")


class Sampler(cobaya.sampler.Sampler):
    """Adaptive importance sampling or NUTS, from the prior to the posterior and its evidence."""

    effective_samples: int | None
    method: str
    sampler_type: str
    supports_periodic_params = True  # no point leaves the prior's range
    _at_resume_prefer_new = ["version", "effective_samples", "method"]  # noqa: RUF012
    # These are kept in the checkpoint. A run is resumed by replaying it from its entropy.
    converged = False
    entropy: int | None = None
    posterior: str | None = None  # its fingerprint
    diagnostics: dict[str, Any]

    def initialize(self) -> None:
        try:
            self._read_options()
        except InputError as error:
            raise LoggedError(self.log, "%s", str(error)) from None
        # With --allow-changes, what was stored may be of another posterior.
        stored, self.posterior = self.posterior, f"sha256-{identity_of(self.model.info())}"
        self.converged = self.converged and stored == self.posterior
        self._ranks = Ranks(mpi.get_mpi_comm() if mpi.more_than_one_process() else None)
        is_kept = self.output and mpi.is_main_process()
        self._journal = Journal(self._file("journal.npz") if is_kept else None, self._ranks.size)
        self._target = self._guide = self._as_target("run", self.model)
        self._is_costly = any(
            isinstance(theory, BoltzmannBase) and not isinstance(theory, Emulator)
            for theory in self.model.theory.values()
        )
        if self._is_costly:
            self.effective_samples = self.effective_samples or ON_BOLTZMANN_CODE
            try:
                with NoLogging(logging.CRITICAL):
                    self._guide = self._as_target("emulator", stand_in(self.model))
            except InputError as reason:
                self.mpi_warning("No emulator can guide this run, so it is slow. %s", reason)
        self._results: dict[str, Any] = {}

    def validate_info(self, name: str, value: Any, annotations: dict) -> None:
        """Check the seed, which Cobaya uses before `initialize`."""
        if name == "seed" and value is not None and not (type(value) is int and value >= 0):
            raise LoggedError(self.get_name(), "%s", f"`seed` must be 0, 1, 2 …, not {value!r}.")

    def _read_options(self) -> None:
        self.method = options.choice("method", self.method, methods.METHODS)
        options.choice("sampler_type", self.sampler_type, ["uncorrelated"])
        if self.effective_samples is not None:
            self.effective_samples = options.integer(
                "effective_samples", self.effective_samples, *EFFECTIVE_SAMPLES
            )
        if not 0 < (count := self.model.prior.d()) <= MOST_PARAMETERS:
            raise InputError(
                f"This sampler takes 1 to {MOST_PARAMETERS} sampled parameters, and the run has "
                f"{count}. Use Cobaya's `{'mcmc' if count else 'evaluate'}`."
            )

    def converge_info_changed(self, old_info: Any, new_info: Any) -> bool:
        return any(old_info[name] != new_info[name] for name in ("effective_samples", "method"))

    def _as_target(self, label: str, model: Any) -> Target:
        def shared(name: str, function: Batch) -> Batch:
            return self._journal.kept(
                f"{label}_{name}_{self.posterior}", self._ranks.shared(function)
            )

        return Target(Density(model), shared, self._report)

    def run(self) -> None:
        """Sample, and write the results. A finished run is only read."""
        try:
            self._results = self._ranks.lead(self._finished if self.converged else self._sample)
        except InputError as error:
            raise LoggedError(self.log, "%s", str(error)) from None

    def _sample(self) -> dict[str, Any]:
        self.entropy = self.entropy or self._entropy
        self._checkpoint()
        if self._is_costly:
            self._announce_cost()
        bar = {
            "bar_format": "{desc:32} {percentage:3.0f}%|{bar}| {elapsed}",
            "disable": not self.log.isEnabledFor(logging.INFO),
            "mininterval": 0.1 if sys.stderr.isatty() else 30,  # a job's log need not fill up
        }
        try:
            with tqdm(total=1, leave=False, miniters=0, **bar) as self._bar:
                samples, results = self._draw(np.random.default_rng(self.entropy))
        except BaseException:
            self._journal.save()
            raise
        self.log.info(
            "Done: %d effective samples by %s (%s). ln Z = %.3f ± %.3f.",
            samples.effective,
            {"importance": "importance sampling", "nuts": "NUTS"}[samples.method],
            ", ".join(f"{name} = {value:.4g}" for name, value in samples.diagnostics.items()),
            results["logZ"],
            results["logZstd"],
        )
        if self.output:
            self._write(results)
        return results

    def _draw(self, random: np.random.Generator) -> tuple[Samples, dict[str, Any]]:
        """The samples, and all that `products` gives."""
        wanted, target, guide = self.effective_samples, self._target, self._guide
        if guide is target:
            samples = methods.sample(target, self.method, wanted, random)
        else:
            assert wanted
            # With the usual size the same at first, a longer run keeps a shorter one's CLASS runs.
            cheap = methods.sample(guide, self.method, exact.MOST_RUNS * max(wanted, 2000), random)
            samples = exact.corrected(cheap, target, wanted, random)
        guide.require_defined(samples, random)
        ln_z, error = guide.ln_evidence(samples.ln_evidence, random)
        columns = chain_columns(self.model, samples.points, samples.weights)
        results = {"logZ": ln_z, "logZstd": error, "table": np.transpose([*columns.values()])}
        figures = {name: float(value) for name, value in samples.diagnostics.items()}
        counted = {"method": samples.method, "effective_samples": int(samples.effective)}
        results["diagnostics"] = counted | figures
        if target.density.theory:
            self._report("finding the best fit", 1)
            if (x := best_fit(target, samples)) is None:
                self.log.warning("No best fit was found. The samples are not affected.")
            else:
                row = chain_columns(self.model, target.at(x[None]), np.ones(1))
                results["best_fit"] = {name: float(value) for name, (value,) in [*row.items()][1:]}
        return samples, results

    def _report(self, stage: str, share: float = 0) -> None:
        self._bar.set_description_str(stage, refresh=False)
        self._bar.n = min(share, 1)
        self._bar.update(0)

    def _announce_cost(self) -> None:
        """Time one run of the Boltzmann code, and log how long all of them will take."""
        assert self.effective_samples
        runs = 1.2 * self.effective_samples
        if self._guide is self._target:
            runs = 2.5 * runs + ROUNDS_TO_ADAPT * importance.round_size(self._target)
        x, _ = self._guide.density.model.get_valid_point(1000, random_state=self.random_state)
        start = time.monotonic()
        self.model.logposterior(x, cached=False)
        seconds = time.monotonic() - start
        self.log.info(
            "One point takes %.2g s. %d effective samples need about %d, which will take %s "
            "(h:mm:ss) on %d MPI rank(s). `effective_samples` changes that, and -r resumes.",
            *(seconds, self.effective_samples, runs),
            *(timedelta(seconds=round(runs * seconds / self._ranks.size)), self._ranks.size),
        )

    def _file(self, ending: str) -> Path:
        assert self.output
        return Path(self.output.add_suffix(ending, separator="."))

    def _checkpoint(self, **more: Any) -> None:
        if self.output:
            state = {
                "converged": bool(more),
                "entropy": self.entropy,
                "posterior": self.posterior,
                **more,
            }
            write_yaml(self._file("checkpoint"), {"sampler": {self.get_name(): state}})

    def _write(self, results: dict[str, Any]) -> None:
        names, table = BaseCollection(self.model).columns, results["table"]
        sampled = slice(2, 2 + self._target.size)
        covariance = np.atleast_2d(np.cov(table[:, sampled].T, aweights=table[:, 0]))
        write_table(self._file("1.txt"), names, table)
        write_table(self._file("covmat"), names[sampled], covariance)
        write_yaml(self._file("logZ"), {name: results[name] for name in ("logZ", "logZstd")})
        if "best_fit" in results:
            write_yaml(self._file("best_fit.yaml"), results["best_fit"])
        self._checkpoint(diagnostics=results["diagnostics"])
        if self._is_costly:
            self._journal.save()
        else:
            self._file("journal.npz").unlink(missing_ok=True)

    def _finished(self) -> dict[str, Any]:
        self.log.info("This run has finished. Raise `effective_samples` to extend it.")
        results = yaml_load_file(str(self._file("logZ")))
        results["table"] = np.loadtxt(self._file("1.txt"), ndmin=2)
        results["diagnostics"] = self.diagnostics
        if (file := self._file("best_fit.yaml")).exists():
            results["best_fit"] = yaml_load_file(str(file))
        return results

    def samples(self, to_getdist: bool = False, **_: Any) -> Any:
        """Give the samples, as Cobaya's `SampleCollection` or as GetDist's `MCSamples`.

        `mcmc`'s `combined` and `skip_samples` are taken too, and are not needed: each rank has all
        of the samples, and there is no burn-in.
        """
        collection = collection_of(self.model, self._results["table"])
        return collection.to_getdist() if to_getdist else collection

    def products(self, **options: Any) -> dict[str, Any]:
        """Give the `sample`, `logZ`, `logZstd`, `diagnostics`, and on an emulator the `best_fit`.

        The `options` are those of `samples`.
        """
        others = {name: value for name, value in self._results.items() if name != "table"}
        return {"sample": self.samples(**options), **others}

    @classmethod
    def output_files_regexps(cls, output: Any, info: Any = None, minimal: bool = False) -> list:
        endings = FILES[:1] if minimal else FILES
        own = (re.compile(output.prefix_regexp_str + re.escape(one) + "$") for one in endings)
        return [(pattern, None) for pattern in (output.collection_regexp(name=None), *own)]

    @classmethod
    def get_qualified_class_name(cls) -> str:
        return f"{PACKAGE}.{cls.__name__}"

    @classmethod
    def get_version(cls) -> str:
        return version(PACKAGE)

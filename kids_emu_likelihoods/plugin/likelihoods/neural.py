"""A likelihood that `kids-emu sbi` learned from simulations."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from cobaya.log import LoggedError
from cobaya.model import Model
from cobaya.theory import Provider
from scipy.linalg import inv

from ...arrays import Array
from ...cosmology.interface import Point
from ...cosmology.parameters import same_value
from ...emulation.evaluator import Evaluator, OutOfRange
from ...emulation.physics import within
from ...emulation.settings import EXTENT
from ...errors import InputError
from ...inference import priors
from ...sbi.learned import A_IA, LearnedLikelihood, LearnedModel
from ...sbi.spectra import MeasuredSpectra
from ...support import options
from ..theories.base import CosmologyTheory
from .base import DataLikelihood

REMEDY = "Narrow the prior, limit a derived parameter with `bounds`, or simulate wider ranges."


class NeuralLikelihood(DataLikelihood):
    r"""Cosmic-shear pseudo-spectra, with a likelihood learned from simulations."""

    file: str | None
    spectra: str | None
    density: str

    @classmethod
    def files_read(cls, options: Mapping[str, Any]) -> list[Path]:
        """List the learned likelihood's file, and that of any measured spectra."""
        return [Path(str(options[n])).expanduser() for n in ("file", "spectra") if options[n]]

    @classmethod
    def nuisance_params(cls, given: Mapping[str, Any], params: dict[str, Any]) -> dict[str, Any]:
        """Give A_IA a flat prior over its simulated range, or drop it if it was not varied."""
        if limits := _load(given["file"]).ranges.get(A_IA):
            return {A_IA: params[A_IA] | {"prior": {"min": limits[0], "max": limits[1]}}}
        return {}

    def initialize(self) -> None:
        """Load the likelihood, compress the spectra, and refuse data unlike the simulations."""
        with self.reporting():
            self.check_options()
            self.learned = learned = _load(self.file)
            self.density = options.choice("density", self.density, learned.densities)
            spectra, source = learned.spectra, self.spectra or self.file
            if self.spectra:
                file = Path(str(self.spectra)).expanduser()
                measured = MeasuredSpectra.read(file, *learned.record["shape"])
                spectra = measured.bands.ravel()
            elif learned.record["truth"]:
                self.mpi_info("These data are SIMULATED, for %s.", learned.record["truth"])
            assert spectra is not None
            self.data = learned.vectors @ spectra
            learned.require_simulated(self.data, source)
            if self.spectra:
                learned.require_fitting(measured)

    @property
    def covariance(self) -> Array:
        """The covariance of the compressed data, averaged over the prior."""
        whitening = self.learned.scatter.whitening
        return inv(whitening.T @ whitening)

    def get_requirements(self) -> dict[str, Any]:
        # Any product ties it to the theory, whose parameters are all that it needs.
        return {"Hubble": {"z": [0]}}

    def initialize_with_provider(self, provider: Provider) -> None:
        """Refuse a run whose physics or prior goes beyond that of the simulations."""
        super().initialize_with_provider(provider)
        self.served_by("Hubble")
        theory = self._theory
        with self.reporting():
            if not isinstance(theory, CosmologyTheory):
                raise InputError(f"{self} needs Emulator, MopedEmulator or CLASS as its theory.")
            settings = theory.settings(provider.model)
            self._evaluator = Evaluator(settings, theory.physics, theory.bounded, power=True)
            if not theory.is_self_contained(provider.model):
                raise InputError(f"{self} needs h or H0 to be sampled or fixed. Give one of them.")
            self._require_as_simulated(provider.model)
        outside = np.inf if theory.outside == "reject" else np.nan
        self.model = LearnedModel(self.learned, self.data, self.density, outside)

    def _require_as_simulated(self, model: Model) -> None:
        """The settings and fixed values must be the simulations', and the prior within theirs."""
        simulated, own = self.learned.record["settings"], self._evaluator.settings
        for inputs in priors.probes(model, self._theory, self):
            point = None
            with suppress(OutOfRange):  # the theory's own concern, unless it is CLASS
                point = self._evaluator(self._theory.translated(inputs))
            if point is None:
                continue
            values = {**own, **point.values}
            for name, value in simulated.items():
                if name not in EXTENT and not same_value(values.get(name), value):
                    raise InputError(
                        f"The simulations have {name} = {value}, and this run has "
                        f"{values.get(name)}. Fix it at that value, or simulate this model."
                    )
            if self._theory.outside != "reject" and not within(self.learned.ranges, values):
                raise InputError(f"The prior reaches {self._excess(values)}. {REMEDY}")

    def _excess(self, values: Mapping[str, float]) -> str:
        ranges = self.learned.ranges
        name = next(name for name in ranges if not within({name: ranges[name]}, values))
        return f"{name} = {values[name]:.4g}, outside the simulated {ranges[name]}"

    def point_from_products(self) -> Any:
        """Emulate the theory's current parameters, to get those that the simulations varied."""
        params = self._theory.translated(self._theory.current_state["params"])
        # CLASS has applied `bounds`, which the emulator may see a little differently.
        return self._evaluator(params) or self._evaluator.evaluate(params)[0]

    def _point(self, nuisance: Mapping[str, float]) -> Point | None:
        """The run's current point, unless it is rejected."""
        try:
            point = self.point().with_values(nuisance)
            if within(self.learned.ranges, point.values):
                return point
            excess = self._excess(point.values)
        except OutOfRange as error:
            excess = str(error)
        if self._theory.outside == "reject" or priors.in_far_tail(
            self.provider.model, self.provider.params
        ):
            return None
        raise LoggedError(self.log, "%s", f"The run has reached {excess}. {REMEDY}")

    def chi2(self, values: Mapping[str, float]) -> float:
        """Compute −2 ln L of the learned density. Beyond the simulations, give ∞ or stop."""
        point = self._point(values)
        return np.inf if point is None else float(self.model.chi2_at(point))

    def predict(self, values: Mapping[str, float]) -> Array:
        """Give the mean of the compressed data at the current point, with the shape of `data`."""
        point = self._point(values)
        if point is None:
            raise ValueError("This point lies outside the simulated ranges.")
        row = np.array([point.values[name] for name in self.learned.ranges])
        return self.learned.trend(row) + self.learned.scatter.mean


def _load(file: str | None) -> LearnedLikelihood:
    if not (file and Path(str(file)).expanduser().is_file()):
        raise InputError(f"`file: {file}` must name the .npz file that `kids-emu sbi` wrote.")
    return LearnedLikelihood.load(Path(str(file)).expanduser())

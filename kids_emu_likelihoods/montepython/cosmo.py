"""MontePython's `cosmo`, on top of a Cobaya model with our theory and likelihoods."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from cobaya import mpi
from cobaya.log import LoggedError

from ..analysis.runs import model_of
from ..cosmology.boltzmann import import_classy
from ..errors import InputError
from .checkout import NO_SOURCE
from .description import Description, class_name
from .refusals import stop


class Cosmo:
    """It stands in for `classy.Class`. `stock` makes one in MontePython's own way."""

    state = False  # there is never anything to clean up, and `compute` knows what has changed

    def __init__(self, data: Any, likelihoods: Sequence[Any], stock: Callable[[], Any]) -> None:
        mpi.set_mpi_disabled()  # MontePython's ranks start one by one, and run chains of their own
        self._run = Description(data, likelihoods)
        if self._run.needs_class and Path(data.path["cosmo"]).name != NO_SOURCE:
            _require_build(data, stock)
        self._model = model_of(self._run.info, quiet=False)
        (self._theory,) = self._model.theory.values()
        self._entries = [data.mcmc_parameters[name] for name in self._run.sampled.values()]
        self._others: Any = getattr(self._theory, "classy", None) or Emulated(self._theory)
        # Other likelihoods read CLASS's last run, so Cobaya must not bring back an earlier one.
        self._theory.set_cache_size(1)
        self._rejection = _classy_errors().CosmoComputationError

    def set(self, arguments: Any) -> None:
        """The parameters are read in `compute`, with the nuisance parameters."""

    def struct_cleanup(self) -> None:
        """CLASS's run is kept, since the next step may change nuisance parameters alone."""

    def empty(self) -> None:
        """A likelihood calls this before it runs CLASS for another cosmology, which `set` lacks."""
        stop(
            "A likelihood runs CLASS again with settings of its own, which cannot be done beside "
            "ours. Remove it, or if it only writes a fiducial file, first run it alone."
        )

    def compute(self, level: Any = None) -> None:
        values = [entry["current"] * entry["scale"] for entry in self._entries]
        self._point = dict(zip(self._run.sampled, values, strict=True))
        try:
            self._loglikes, self._derived = self._model.loglikes(self._point, as_dict=True)
        except LoggedError as error:
            stop(error)
        if -np.inf in self._loglikes.values():
            self._theory.set_cache_size(1)  # this empties it: CLASS now holds the rejected point
            raise self._rejection("The theory rejects this point.")

    def loglike(self, component: str) -> float:
        """ln L of one of our likelihoods, and of the Gaussian priors that it applies."""
        priors = self._run.gaussians[component].items()
        penalty = sum(((self._point[name] - mean) / width) ** 2 for name, (mean, width) in priors)
        return self._loglikes[component] - penalty / 2 + self._run.ln_normalisation[component]

    def get_current_derived_parameters(self, names: Sequence[str]) -> dict[str, float]:
        """The param file's derived parameters, or any other that a likelihood asks for."""
        known = self._run.fixed | self._derived
        values = {name: known[class_name(name)] for name in names if class_name(name) in known}
        if others := [name for name in names if name not in values]:
            values |= self._others.get_current_derived_parameters(others)
        return values

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_others"), name)


class Emulated:
    """What MontePython's BAO, supernova and H0 likelihoods ask of CLASS."""

    def __init__(self, theory: Any) -> None:
        self._theory = theory

    def angular_distance(self, z: Any) -> Any:
        return self._theory.get_angular_diameter_distance(z).reshape(np.shape(z))[()]

    def luminosity_distance(self, z: Any) -> Any:
        return self.angular_distance(z) * (1 + np.asarray(z)) ** 2

    def Hubble(self, z: Any) -> Any:
        return self._theory.get_Hubble(z, "1/Mpc").reshape(np.shape(z))[()]

    def z_of_r(self, z: Any) -> tuple[Any, Any]:
        return self._theory.get_comoving_radial_distance(z), self.Hubble(z)

    def get_current_derived_parameters(self, names: Sequence[str]) -> dict[str, float]:
        return {name: self._parameter(name) for name in names}

    def __getattr__(self, name: str) -> Callable[[], float]:
        if name.startswith("_"):
            raise AttributeError(name)
        value = self._parameter(name.replace("Omega0_", "Omega_"))
        return lambda: value

    def _parameter(self, name: str) -> float:
        try:
            return self._theory.get_param(class_name(name))
        except (KeyError, _classy_errors().CosmoSevereError):
            stop(
                f"A likelihood asks cosmo for {name}, which the emulator lacks in this run. For "
                "rs_drag or sigma8, give a physics and an amplitude. Or choose 'theory': 'CLASS' "
                "in data.kids_emu."
            )


def _require_build(data: Any, stock: Callable[[], Any]) -> None:
    """MontePython takes any installed CLASS when it cannot use the one that it was given."""
    stock()
    classy = sys.modules["classy"]
    if classy.__version__ != data.version:
        raise InputError(
            f"path['cosmo'] holds CLASS {data.version}, but Python imports {classy.__version__} "
            f"from {classy.__file__}. Install that build's classy, or use kids_emu.conf."
        )


def _classy_errors() -> Any:
    """MontePython imports two errors from classy at each step, even on the emulator."""
    try:
        return import_classy()
    except InputError:
        sys.modules["classy"] = module = ModuleType("classy")
        for name in ("CosmoSevereError", "CosmoComputationError"):
            setattr(module, name, type(name, (Exception,), {}))
        return module

"""MontePython's `cosmo`, on top of a Cobaya model with our theory and likelihoods."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from cobaya import mpi
from cobaya.log import LoggedError
from numpy.typing import ArrayLike

from ..analysis.runs import model_of
from ..arrays import Array
from ..cosmology.boltzmann import import_classy
from ..errors import InputError
from .checkout import NO_SOURCE
from .description import Description, class_name
from .refusals import stop

if TYPE_CHECKING:
    from cobaya.theories.cosmo import BoltzmannBase

    from .adapter import Adapter


class Cosmo:
    """A stand-in for `classy.Class` that evaluates this package's theory and likelihoods.

    Any other attribute is looked up on CLASS itself, or on an `EmulatedClassy`.

    Parameters
    ----------
    data
        MontePython's `Data` object, with the run's parameters.
    likelihoods
        The run's likelihoods that come from this package.
    stock
        A function that makes a `classy.Class` in MontePython's own way.
    """

    state = False  # there is never anything to clean up, and `compute` knows what has changed

    def __init__(
        self, data: Any, likelihoods: Sequence["Adapter"], stock: Callable[[], Any]
    ) -> None:
        mpi.set_mpi_disabled()  # MontePython's ranks start one by one, and run chains of their own
        self._run = Description(data, likelihoods)
        if self._run.needs_class and Path(data.path["cosmo"]).name != NO_SOURCE:
            _require_build(data, stock)
        self._model = model_of(self._run.info, quiet=False)
        (self._theory,) = self._model.theory.values()
        self._entries = [data.mcmc_parameters[name] for name in self._run.sampled.values()]
        self._others: Any = getattr(self._theory, "classy", None) or EmulatedClassy(self._theory)
        # Other likelihoods read CLASS's last run, so Cobaya must not bring back an earlier one.
        self._theory.set_cache_size(1)
        self._rejection = _classy_errors().CosmoComputationError

    def set(self, arguments: dict[str, Any]) -> None:
        """Ignore CLASS's arguments, as `compute` reads them with the nuisance parameters."""

    def struct_cleanup(self) -> None:
        """Keep CLASS's results, since the next step may change nuisance parameters alone."""

    def empty(self) -> None:
        """Stop the run, as a likelihood calls this to run CLASS for a cosmology of its own."""
        stop(
            "A likelihood runs CLASS again with settings of its own, which cannot be done beside "
            "ours. Remove it, or if it only writes a fiducial file, first run it alone."
        )

    def compute(self, level: list[str] | None = None) -> None:
        """Evaluate the theory and this package's likelihoods at MontePython's current point.

        A rejected point raises classy's `CosmoComputationError`. `level` is ignored.
        """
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
        """Return ln L of the likelihood with this Cobaya name, plus its Gaussian log priors."""
        priors = self._run.gaussians[component].items()
        penalty = sum(((self._point[name] - mean) / width) ** 2 for name, (mean, width) in priors)
        return self._loglikes[component] - penalty / 2 + self._run.ln_normalisation[component]

    def get_current_derived_parameters(self, names: Sequence[str]) -> dict[str, float]:
        """Return the named derived parameters at the current point, under MontePython's names."""
        known = self._run.fixed | self._derived
        values = {name: known[class_name(name)] for name in names if class_name(name) in known}
        if others := [name for name in names if name not in values]:
            values |= self._others.get_current_derived_parameters(others)
        return values

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_others"), name)


class EmulatedClassy:
    """The methods of `classy.Class` that BAO, supernova and H0 likelihoods use, on the emulator.

    A redshift may be a number or an array. Any other method, such as `rs_drag()` or `h()`, returns
    the parameter of its name.
    """

    def __init__(self, theory: "BoltzmannBase") -> None:
        self._theory = theory

    def angular_distance(self, z: ArrayLike) -> Array | float:
        """Return the angular diameter distance in Mpc, with the shape of `z`."""
        return self._theory.get_angular_diameter_distance(z).reshape(np.shape(z))[()]

    def luminosity_distance(self, z: ArrayLike) -> Array | float:
        """Return the luminosity distance in Mpc, with the shape of `z`."""
        return self.angular_distance(z) * (1 + np.asarray(z)) ** 2

    def Hubble(self, z: ArrayLike) -> Array | float:
        """Return H(z)/c in 1/Mpc, with the shape of `z`."""
        return self._theory.get_Hubble(z, "1/Mpc").reshape(np.shape(z))[()]

    def z_of_r(self, z: ArrayLike) -> tuple[Array, Array | float]:
        """Return the comoving radial distance in Mpc and H(z)/c in 1/Mpc, as CLASS does."""
        return self._theory.get_comoving_radial_distance(z), self.Hubble(z)

    def get_current_derived_parameters(self, names: Sequence[str]) -> dict[str, float]:
        """Return the named parameters at the current point, or stop if the emulator lacks one."""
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
    """Refuse a CLASS other than the one in `path['cosmo']`, which MontePython would accept."""
    stock()
    classy = sys.modules["classy"]
    if classy.__version__ != data.version:
        raise InputError(
            f"path['cosmo'] holds CLASS {data.version}, but Python imports {classy.__version__} "
            f"from {classy.__file__}. Install that build's classy, or use kids_emu.conf."
        )


def _classy_errors() -> ModuleType:
    """Return classy, or a stub with the two errors that MontePython imports at each step."""
    try:
        return import_classy()
    except InputError:
        sys.modules["classy"] = module = ModuleType("classy")
        for name in ("CosmoSevereError", "CosmoComputationError"):
            setattr(module, name, type(name, (Exception,), {}))
        return module

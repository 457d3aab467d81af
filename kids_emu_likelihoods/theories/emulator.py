"""The emulator of CLASS, as a Cobaya theory."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from cobaya.conventions import Const
from cobaya.log import LoggedError
from cobaya.theories.cosmo import BoltzmannBase
from cobaya.tools import combine_1d
from threadpoolctl import threadpool_limits

from ..arrays import Array
from ..cosmology.background import angular_diameter_distance
from ..cosmology.growth import growth
from ..cosmology.interface import Grid
from ..cosmology.parameters import AMPLITUDES
from ..emulation.physics import within
from ..errors import InputError
from . import priors
from .base import CosmologyTheory
from .evaluator import FROM_BACKGROUND, FROM_POWER, Evaluator, OutOfRange, Point, Unphysical

DISTANCES = ("Hubble", "comoving_radial_distance", "angular_diameter_distance")
POWER = ("Pk_grid", "Pk_interpolator", "sigma8_z", "fsigma8")
TOTAL_MATTER = ("delta_tot", "delta_tot")
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
REMEDY = (
    "Narrow the prior, or limit a derived parameter with `bounds`. Or choose `outside: class` "
    "to compute such points with CLASS, or `outside: reject` to make the ranges part of the prior."
)


class Emulator(CosmologyTheory, BoltzmannBase):
    r"""A Gaussian-process emulator \cite{Mootoovaloo:2021rot} of CLASS's P(k,z)."""

    _threads: Any = None

    def initialize(self) -> None:
        with self.reporting():
            self.read_options()
            super().initialize()
            self._classy = self.load_classy() if self.outside == "class" else None

    def get_can_provide_params(self) -> Iterable[str]:
        names = {*FROM_BACKGROUND, *FROM_POWER}
        return names | {alias for alias, name in self.renames.items() if name in names}

    def get_can_provide(self) -> Iterable[str]:
        return ["Cl"]  # so that a CMB likelihood meets the refusal below, with its remedy

    def must_provide(self, **requirements: Any) -> None:
        supplied = (*DISTANCES, *POWER, *FROM_BACKGROUND, *FROM_POWER)
        for name, details in requirements.items():
            if self.translate_param(name) not in ((*DISTANCES, *POWER) if details else supplied):
                raise LoggedError(
                    self.log,
                    f"The emulator cannot supply {name}. Remove what asks for it, or use "
                    f"kids_emu_likelihoods.CLASS. The emulator has {', '.join(supplied)}.",
                )
        super().must_provide(**requirements)

    def initialize_with_provider(self, provider: Any) -> None:
        super().initialize_with_provider(provider)
        # A step's matrices are too small to share, and under MPI idle threads take others' cores.
        if os.environ.keys().isdisjoint(THREAD_VARIABLES):
            self._threads = self._threads or threadpool_limits(1, "blas")
        spectra = {key: value for key, value in self.requested().items() if key[0] == "Pk_grid"}
        derived = {self.translate_param(key) for key in self.requested() if isinstance(key, str)}
        power = bool(spectra or derived.intersection((*POWER, *AMPLITUDES)))
        with self.reporting():
            settings = self.settings(provider.model)
            if unknown := set(self.bounded) - {*FROM_BACKGROUND, *FROM_POWER, *settings}:
                raise InputError(f"`bounds` names {', '.join(unknown)}, which the emulator lacks.")
            self.evaluator = Evaluator(
                settings, self.physics, self.bounded, power=power, drag="rs_drag" in derived
            )
            self._power_grids = {key: self._power_grid(key, spec) for key, spec in spectra.items()}
            for name in derived.intersection(POWER):
                request = self.requested()[name] | {"k_max": 0}
                self._power_grid((name, False, *TOTAL_MATTER), request)
            if self.outside == "error":
                self._require_prior_covered(provider.model)
            if self._has_surrogates or self.compression == "moped":
                self.compress_likelihoods(provider.model, self.evaluator)
        self._outputs = {name: self.translate_param(name) for name in self.output_params}

    def close(self, *args: Any) -> None:
        if self._threads:
            self._threads.restore_original_limits()

    def _power_grid(self, key: tuple, request: Mapping[str, Any]) -> Grid:
        assert self.evaluator.emulator
        own = self.evaluator.emulator.grid
        if key[2:] != TOTAL_MATTER:
            excess = f"the spectrum of {key[2]} and {key[3]}, but it has that of total matter only"
        elif request["z"].max() > own.z[-1] + 1e-9 or request["k_max"] > own.k[-1] + 1e-9:
            excess = (
                f"P(k,z) to z = {request['z'].max():.3g} and k = {request['k_max']:.3g}/Mpc, "
                f"but it ends at z = {own.z[-1]:g} and k = {own.k[-1]:g}/Mpc"
            )
        else:
            return Grid(combine_1d(request["z"], own.z), own.k)
        raise InputError(f"The emulator is asked for {excess}. Use kids_emu_likelihoods.CLASS.")

    def _require_prior_covered(self, model: Any) -> None:
        try:
            for params in priors.probes(model, self):
                with suppress(Unphysical):
                    self.evaluator(self.translated(params))
        except OutOfRange as excess:
            raise InputError(f"The prior reaches {excess}. {REMEDY}") from None

    def calculate(self, state: dict, want_derived: bool = True, **params: float) -> bool:
        params = self.translated(params)
        try:
            point = self.evaluator(params)
        except OutOfRange as excess:
            point = self._outside(params, excess)
        except Unphysical:
            return self.reject("whose universe has no big bang", params)
        if point is None:
            return False
        state["point"] = point
        if want_derived:
            state["derived"] = {name: point.values[own] for name, own in self._outputs.items()}
        return True

    def _outside(self, params: dict[str, float], excess: OutOfRange) -> Point | None:
        if self._classy:
            return self._from_class(self._classy, params)
        if self.outside == "error":
            if not priors.in_far_tail(self.provider.model, self.provider.params):
                raise LoggedError(self.log, "%s", f"The run has reached {excess}. {REMEDY}")
            self.reject("beyond both the trained ranges and 5σ of an unbounded prior", excess)
        return None

    def _from_class(self, module: Any, params: dict[str, float]) -> Point | None:
        try:
            solver = self.evaluator.on_class(module.Class, params)
        except (module.CosmoComputationError, module.CosmoSevereError) as error:
            self.reject("where CLASS fails", f"{params}: {error}")
            return None
        return Point(solver, solver) if within(self.bounded, solver) else None

    # Products are worked out when they are asked for, at any redshifts.

    @property
    def cosmology(self) -> Any:
        """The current point as a `Cosmology`, the fast way to its products."""
        return self.current_state["point"].cosmology

    def get_param(self, p: str) -> float:
        return self.current_state["point"].values[self.translate_param(p)]

    def get_comoving_radial_distance(self, z: Any) -> Array:
        return self.cosmology.distances(_grid(z))[0]

    def get_angular_diameter_distance(self, z: Any) -> Array:
        cosmology, values = self.current_state["point"]
        return angular_diameter_distance(cosmology, _grid(z), values)

    def get_Hubble(self, z: Any, units: str = "km/s/Mpc") -> Array:
        speed_of_light = {"km/s/Mpc": Const.c_km_s, "1/Mpc": 1}[units]
        return speed_of_light / self.cosmology.distances(_grid(z))[1]

    def get_sigma8_z(self, z: Any) -> Array:
        return self.get_param("sigma8") * growth(self.cosmology, _grid(z), self.get_param("h"))[0]

    def get_fsigma8(self, z: Any) -> Array:
        return self.get_param("sigma8") * growth(self.cosmology, _grid(z), self.get_param("h"))[1]

    def get_Pk_grid(
        self, var_pair: Iterable[str] = TOTAL_MATTER, nonlinear: bool = True
    ) -> tuple[Array, Array, Array]:
        key, state = ("Pk_grid", bool(nonlinear), *var_pair), self.current_state
        if key not in state and (grid := self._power_grids.get(key)):
            ln_power = self.cosmology.ln_power(grid, nonlinear=bool(nonlinear))
            state[key] = grid.k, grid.z, np.exp(ln_power)
        return super().get_Pk_grid(var_pair, nonlinear)


def _grid(z: Any) -> Grid:
    return _grid_of_bytes(np.asarray(z, dtype=float).tobytes())


@lru_cache(maxsize=32)
def _grid_of_bytes(z: bytes) -> Grid:
    return Grid(np.frombuffer(z))

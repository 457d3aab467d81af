"""The emulator of CLASS, as a Cobaya theory."""

import os
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from cobaya.conventions import Const
from cobaya.log import LoggedError
from cobaya.model import Model, as_requirement_list
from cobaya.theories.classy import classy
from cobaya.theories.cosmo import BoltzmannBase
from cobaya.theory import Provider
from cobaya.tools import combine_1d, str_to_list
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from ...arrays import Array
from ...compiled.functions import is_compiling
from ...cosmology import names
from ...cosmology.background import angular_diameter_distance
from ...cosmology.boltzmann import Solver
from ...cosmology.growth import growth
from ...cosmology.interface import Grid, Point
from ...cosmology.neutrinos import massive_neutrinos
from ...cosmology.parameters import AMPLITUDES, EXPANSION_RATES, FEEDBACK, equivalents
from ...emulation.evaluator import (
    DISTANCES,
    FROM_BACKGROUND,
    FROM_POWER,
    POWER,
    Evaluator,
    OutOfRange,
    Status,
    Unphysical,
)
from ...emulation.physics import within
from ...emulation.trained_files import load_emulator
from ...errors import InputError
from ...inference import priors
from ..hooks import Assembly
from . import fitness
from .base import CosmologyTheory
from .partner import ACOUSTIC_SCALES, Partner
from .sharing import cosmological_inputs, inputs_of_chain, unread_inputs
from .step import Step, Term
from .stock import extra_args_of

TOTAL_MATTER = ("delta_tot", "delta_tot")
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
REMEDY = (
    "Narrow the prior, or limit a derived parameter with `bounds`. Or choose `outside: class` "
    "to compute such points with CLASS, or `outside: reject` to make the ranges part of the prior."
)


class Emulator(CosmologyTheory, BoltzmannBase):
    r"""A Gaussian-process emulator \cite{Mootoovaloo:2021rot} of CLASS's P(k,z)."""

    _partner: Partner | None = None
    _left: Set[str] = frozenset()  # derived parameters that the partner supplies
    _threads: Any = None
    _compared = False  # with the partner

    def initialize(self) -> None:
        with self.reporting():
            self.read_options()
            super().initialize()
            self._classy = self.load_classy() if self.outside == "class" else None

    def join_run(self, assembly: Assembly) -> None:
        """Find any Boltzmann code in the run, and divide the products and parameters with it."""
        super().join_run(assembly)
        model, self._partner = assembly.model, Partner.of(self, assembly)
        stored = assembly.post.stored if assembly.post else frozenset()
        inputs = model.parameterization.input_params().keys() - stored
        inputs -= model.parameterization.dropped_param_set()
        given = {self.translate_param(name) for name in inputs}
        by_theta = given.intersection(ACOUSTIC_SCALES) and given.isdisjoint(EXPANSION_RATES)
        if by_theta and (self._partner or "H0" in stored):
            self.requires = [*super().get_requirements(), "H0"]
        if self._partner:
            theirs = self._partner.theory
            # On a code with one massive neutrino, its mass is the total.
            if isinstance(theirs, classy) and massive_neutrinos(theirs.extra_args) == 1:
                self.renames = self.renames | {"m_ncdm": "mnu"}
            # r_drag feels helium and recombination, of which the emulator knows nothing.
            self._left = {"rs_drag"} if theirs in model.components else set()
            if assembly.post:
                assembly.withheld |= {n for n in inputs if self.translate_param(n) in FEEDBACK}
                assembly.withheld -= inputs_of_chain(assembly)
            supplied = {*DISTANCES, *POWER, *self.get_can_provide_params()}
            chosen = str_to_list(getattr(theirs, "provides", None) or [])
            self.provides = sorted(supplied.difference(chosen, theirs.output_params))
        assembly.then.append(lambda: self._take_parameters(assembly))

    def _take_parameters(self, assembly: Assembly) -> None:
        usable = self._usable()
        cosmological = usable if self._partner else usable | names.OF_CLASS | names.OF_OTHERS
        taken = cosmological_inputs(
            assembly, self, lambda name: self.translate_param(name) in cosmological
        )
        if self._partner:
            # What only the partner takes is checked by its effect.
            taken = {name for name in taken if self.translate_param(name) in usable}
        elif assembly.post:
            unfelt = {*names.OF_CMB_ALONE, *(ACOUSTIC_SCALES if "H0" in taken else ())}
            taken = {name for name in taken if self.translate_param(name) not in unfelt}
        assembly.assign(self, taken)
        theirs: Any = self._partner and self._partner.theory
        if type(theirs) is classy and theirs in assembly.model.components:
            only_ours = taken & (unread_inputs(assembly, theirs) or set())
            assembly.assign(theirs, set(theirs.input_params) - only_ours)

    def _usable(self) -> set[str]:
        """List the parameters that the emulator takes, or refuses whatever their effect."""
        trained = load_emulator(self.physics).physics.inputs if self.physics else ()
        own = (*trained, *FROM_BACKGROUND, *AMPLITUDES, *FEEDBACK, "n_s", *names.FEEDBACK_OF_CAMB)
        return {name for one in own for name in equivalents(one)}

    def settings(self, model: Model) -> dict[str, Any]:
        """Gather the run's settings, with those that the emulator takes from a Boltzmann code."""
        settings = super().settings(model)
        if not self._partner:
            return settings
        theirs, usable = self.translated(extra_args_of(self._partner.theory)), self._usable()
        shared = {n: v for n, v in theirs.items() if n in usable and n not in settings}
        if not self.physics and {*shared, *settings} & {"w0_fld", "wa_fld"}:
            shared["Omega_Lambda"] = 0
        return shared | settings

    def get_allow_agnostic(self) -> bool:
        return super().get_allow_agnostic() and not self._partner

    def get_can_provide_params(self) -> Iterable[str]:
        own = {*FROM_BACKGROUND, *FROM_POWER}.difference(self.get_requirements(), self._left)
        return own | {alias for alias, name in self.renames.items() if name in own}

    def get_can_provide_methods(self) -> Mapping[str, Any]:
        methods = super().get_can_provide_methods()
        return {n: methods[n] for n in (*DISTANCES, *POWER)} if self._partner else methods

    def get_can_provide(self) -> Iterable[str]:
        # Alone it offers Cl, so that a CMB likelihood meets the refusal below, with its remedy.
        return [] if self._partner else ["Cl"]

    def must_provide(self, **requirements: Any) -> None:
        supplied = (*DISTANCES, *POWER, *FROM_BACKGROUND, *FROM_POWER)
        for name, details in requirements.items():
            if self.translate_param(name) not in ((*DISTANCES, *POWER) if details else supplied):
                raise LoggedError(
                    self.log,
                    f"The emulator cannot supply {name}. Remove what asks for it, or add classy "
                    "or camb as a second theory, or use kids_emu_likelihoods.CLASS. The emulator "
                    f"has {', '.join(supplied)}.",
                )
        super().must_provide(**requirements)

    def initialize_with_provider(self, provider: Provider) -> None:
        """Load the emulator, check it against the run's prior and data, and set up the step.

        BLAS is held to one thread until `close`, unless the environment sets a number.
        """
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
            # In `post` only the chain's own samples are visited.
            if self.outside == "error" and not self._in_post:
                self._require_prior_covered(provider.model)
            if self._partner and not self._in_post:
                self._compare_with_partner(priors.reference(provider.model))
            if self.evaluator.emulator:
                self.require_fine_enough(provider.model)
            if self._has_surrogates or self.compression == "moped":
                self.compressed = self.compressed_likelihoods(provider.model, self.evaluator)
        self._outputs = {name: self.translate_param(name) for name in self.output_params}
        self._prepare_step(
            provider.model, sorted(derived.intersection((*FROM_BACKGROUND, *FROM_POWER)))
        )

    def require_fine_enough(self, model: Model) -> None:
        """Refuse a run whose posterior the emulator's error would move."""
        fitness.require_fine_enough(self, model)

    def _prepare_step(self, model: Model, requested: list[str]) -> None:
        """Choose what the compiled step computes: our likelihoods, and what the others ask for."""
        self.models = {
            one: self.compressed.get(one) or one.model
            for one in model.likelihood.values()
            if getattr(one, "emulator", None) is self and not one.input_params_extra
        }
        others = (c for c in model.components if c not in self.models)
        needs = [
            need for one in others for need in as_requirement_list(one.get_requirements() or {})
        ]
        redshifts = [np.ravel(need.options["z"]) for need in needs if need.name in DISTANCES]
        fixed = {n: v for n, v in model.parameterization.constant_params().items() if v == v}
        inputs = (*self.input_params, *self.input_params_extra)
        self._step = Step(
            self.evaluator,
            {name: self.translate_param(name) for name in inputs if name not in fixed},
            self.translated({name: fixed[name] for name in inputs if name in fixed}),
            {one: Term(pure, one.input_params) for one, pure in self.models.items()},
            list(dict.fromkeys([*self._outputs.values(), *requested])),
            np.unique(np.concatenate([[], *redshifts])),
        )
        self._derived_places = [(n, self._step.places[own]) for n, own in self._outputs.items()]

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

    def _require_prior_covered(self, model: Model) -> None:
        # Where another theory sets H0, the other ranges can still be checked.
        unknown = {"H0": 70.0} if self.input_params_extra == {"H0"} else {}
        if self.input_params_extra != set(unknown):
            return
        try:
            for params in priors.probes(model, self):
                with suppress(Unphysical):
                    self.evaluator(self.translated(params | unknown))
        except OutOfRange as excess:
            raise InputError(f"The prior reaches {excess}. {REMEDY}") from None

    def _compare_with_partner(self, sampled: Array) -> None:
        if self._partner and not self._compared:
            self._compared = self._partner.require_one_cosmology(sampled)

    def calculate(self, state: dict, want_derived: bool = True, **params: float) -> bool:
        """Run the compiled step, which also gives our likelihoods' χ², or else turn to NumPy."""
        if is_compiling() and (self._compared or not self._partner):
            outcome = self._step(params, self.provider.params)  # type: ignore[union-attr]
            numbers = outcome.numbers
            if numbers[0] == Status.SERVED:
                state["outcome"] = outcome
                if want_derived:
                    state["derived"] = {name: numbers[i] for name, i in self._derived_places}
                return True
            if numbers[0] == Status.BEYOND_BOUNDS:
                return False
        return self._calculate_plainly(state, want_derived, self.translated(params))

    def _calculate_plainly(self, state: dict, want_derived: bool, params: dict[str, float]) -> bool:
        """Compute a point on NumPy, which can say why it is not emulated, and turn to CLASS."""
        try:
            point = self.evaluator(params)
        except OutOfRange as excess:
            point = self._outside(params, excess)
        except Unphysical:
            return self.reject("whose universe has no hot big bang", params)
        if point is None:
            return False
        if self._partner and not self._compared and not isinstance(point.cosmology, Solver):
            with self.reporting():
                self._compare_with_partner(
                    priors.sampled_in(self.provider.model, self.provider.params)
                )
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
        names = (*FROM_BACKGROUND, *(FROM_POWER if self.evaluator.emulator else ()))
        values = params | {name: solver[name] for name in names}
        return Point(solver, values) if within(self.bounded, values) else None

    # Products are worked out when they are asked for, at any redshifts.

    @property
    def point(self) -> Point:
        """The current point on NumPy, for what the compiled step does not give."""
        state = self.current_state
        if "point" not in state:
            state["point"] = self.evaluator.evaluate(self.translated(state["params"]))[0]
        return state["point"]

    @property
    def cosmology(self) -> Any:
        """The distances and P(k,z) of the current point, as a `Cosmology`."""
        return self.point.cosmology

    def compiled_chi2(self, likelihood: Any, nuisance: Mapping[str, float]) -> float:
        """Give a likelihood's χ² at the current cosmology and the parameters `nuisance`.

        It is NaN where the compiled step cannot give it, and the caller must then use NumPy.
        """
        outcome = self.current_state.get("outcome")
        return (
            self._step.chi2(outcome, likelihood, nuisance) if outcome and is_compiling() else np.nan
        )

    def get_param(self, p: str) -> float:
        name, outcome = self.translate_param(p), self.current_state.get("outcome")
        if outcome and name in self._step.places:
            return outcome.numbers[self._step.places[name]]
        return self.point.values[name]

    def _distance(self, z: ArrayLike, kind: int) -> Array:
        """χ, c/H or D_A in Mpc, for a `kind` of 0, 1 or 2."""
        z, outcome = np.array(z, float, ndmin=1), self.current_state.get("outcome")
        if outcome and (found := self._step.distances(outcome, z.ravel())) is not None:
            return found[kind]
        cosmology, values = self.point
        if kind == 2:
            return angular_diameter_distance(cosmology, _grid(z), values)
        return cosmology.distances(_grid(z))[kind]

    def get_comoving_radial_distance(self, z: ArrayLike) -> Array:
        return self._distance(z, 0)

    def get_angular_diameter_distance(self, z: ArrayLike) -> Array:
        return self._distance(z, 2)

    def get_Hubble(self, z: ArrayLike, units: str = "km/s/Mpc") -> Array:
        return {"km/s/Mpc": Const.c_km_s, "1/Mpc": 1}[units] / self._distance(z, 1)

    def get_sigma8_z(self, z: ArrayLike) -> Array:
        return self.get_param("sigma8") * growth(self.cosmology, _grid(z), self.get_param("h"))[0]

    def get_fsigma8(self, z: ArrayLike) -> Array:
        return self.get_param("sigma8") * growth(self.cosmology, _grid(z), self.get_param("h"))[1]

    def get_Pk_grid(
        self, var_pair: Iterable[str] = TOTAL_MATTER, nonlinear: bool = True
    ) -> tuple[Array, Array, Array]:
        key, state = ("Pk_grid", bool(nonlinear), *var_pair), self.current_state
        if key not in state and (grid := self._power_grids.get(key)):
            ln_power = self.cosmology.ln_power(grid, nonlinear=bool(nonlinear))
            state[key] = grid.k, grid.z, np.exp(ln_power)
        return super().get_Pk_grid(var_pair, nonlinear)


def _grid(z: ArrayLike) -> Grid:
    return _grid_of_bytes(np.asarray(z, dtype=float).tobytes())


@lru_cache(maxsize=32)
def _grid_of_bytes(z: bytes) -> Grid:
    return Grid(np.frombuffer(z))

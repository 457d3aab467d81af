"""CLASS itself, as a Cobaya theory that survives wide priors."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from cobaya.component import ComponentNotInstalledError
from cobaya.log import LoggedError, NoLogging
from cobaya.theories.classy import classy
from cobaya.theory import Provider
from cobaya.tools import VersionCheckError

from ...cosmology import names
from ...cosmology.boltzmann import (
    CLASSY_MISSING,
    DERIVED,
    K_MAX,
    NONLINEAR_SETTINGS,
    NoNonlinearPower,
    Solver,
    class_arguments,
)
from ...cosmology.builds import build_fingerprint
from ...cosmology.neutrinos import implied_neutrinos
from ...cosmology.parameters import AMPLITUDES, EVOLUTIONS, MASSES, require_unambiguous, without
from ...emulation.evaluator import Evaluator
from ...emulation.physics import within
from ...emulation.settings import implied_by
from ...emulation.trained_files import load_emulator
from ...errors import InputError
from ...support import options
from ..hooks import Assembly, packages_path
from .base import CosmologyTheory
from .sharing import share_with_class
from .stock import load_classy

# CLASS treats these as bad input, but a wide prior meets them at some points only.
NEGATIVE_DENSITY = "Too much energy density"


def _new_class(module: Any, *, background_only: bool) -> Any:
    """A `classy.Class`, which may stop at the background until more is asked of it.

    Recombination fails at some points whose distances are sound, and would cut their prior.
    """

    class Background(module.Class):
        def compute(self, level: Any = ("background",)) -> None:
            super().compute(list(level))

    return Background() if background_only else module.Class()


class CLASS(CosmologyTheory, classy):
    r"""CLASS \cite{Blas:2011rf}, with a non-linear P(k,z) at every point of a wide prior."""

    def initialize(self) -> None:
        with self.reporting():
            self.read_options()
            self._physics = load_emulator(self.physics).physics if self.physics else None
            if self.outside == "reject" and not self._physics:
                raise InputError("`outside: reject` needs `physics`, whose ranges it applies.")
            given = set(self.extra_args)
            try:
                super().initialize()
            except ComponentNotInstalledError:
                raise InputError(CLASSY_MISSING) from None
        if self._physics and "non_linear" not in given:
            self.extra_args["non_linear"] = self._physics.extra_args["non_linear"]

    @classmethod
    def get_modified_defaults(cls, defaults: dict, input_options: Any = None) -> dict:
        """Add a fingerprint of the CLASS build, so that a chain resumes only on the same one."""
        given = defaults | dict(input_options or {})
        # Cobaya compares it before it resumes a chain. A missing CLASS is reported later.
        with suppress(InputError, LoggedError, VersionCheckError), NoLogging(logging.ERROR):
            module = load_classy(given["path"], given["ignore_obsolete"], packages_path())
            extra_args = options.mapping("extra_args", given["extra_args"])
            defaults = defaults | {"build": f"sha256-{build_fingerprint(module, extra_args)}"}
        return super().get_modified_defaults(defaults, input_options)

    def get_version(self) -> Any:
        return classy.get_version(self)

    def get_can_provide_params(self) -> Iterable[str]:
        own = {*super().get_can_provide_params(), *DERIVED, *AMPLITUDES, *EVOLUTIONS, *MASSES}
        own.add("w0_fld")
        return own | {alias for alias, name in self.renames.items() if name in own}

    def join_run(self, assembly: Assembly) -> None:
        super().join_run(assembly)
        known = names.OF_CLASS | names.OF_OTHERS | names.OF_CMB_ALONE
        assembly.then.append(lambda: share_with_class(assembly, self, known))

    def must_provide(self, **requirements: Any) -> None:
        super().must_provide(**requirements)
        # CLASS aborts where its non-linear table is incomplete, so `calculate` boosts these.
        for key, collector in self.collectors.items():
            if key[:2] == ("Pk_grid", True):
                collector.kwargs["nonlinear"] = False

    def initialize_with_provider(self, provider: Provider) -> None:
        super().initialize_with_provider(provider)
        with self.reporting():
            settings = self.settings(provider.model)
            require_unambiguous(settings)
            implied = implied_by(self._physics, settings) if self._physics else {}
            implied |= implied_neutrinos(implied | settings)
            if self.compression == "moped":
                # Any vectors make a valid compression, so the emulator's derivatives will do.
                power = any(key[0] == "Pk_grid" for key in self.collectors)
                evaluator = Evaluator(settings, self.physics, self.bounded, power=power)
                self.compressed = self.compressed_likelihoods(provider.model, evaluator)
        self._args = implied | self.extra_args
        if self._physics:
            self._args[K_MAX] = max(self._args[K_MAX], self._physics.extra_args[K_MAX])
        wanted = (*settings, *self.bounded, *self.derived_extra)
        if any(name in AMPLITUDES for name in wanted) and not self._args["output"]:
            self._args["output"] = "mPk"
        if "mPk" not in self._args["output"]:
            self._args = without(self._args, [K_MAX])
        if not self._args["output"]:
            self._args = without(self._args, NONLINEAR_SETTINGS)
        self.classy = _new_class(self.classy_module, background_only=not self._args["output"])

    def calculate(self, state: dict, want_derived: bool = True, **params: float) -> bool:
        """Run CLASS, and reject a point beyond `bounds` or at which CLASS fails.

        CLASS's errors of input stop the run, as does any failure under `stop_at_error`.
        """
        module = self.classy_module
        try:
            # Spare the runs, which may fail, where a parameter is known to be out of bounds.
            known = self._args | self.translated(params)
            if "wa_fld" in known:
                known["w_early"] = float(known.get("w0_fld", -1)) + float(known["wa_fld"])
            if not self._within_bounds(known):
                return False
            args = class_arguments(module.Class, self._args | self.translated(params))
            if "A_s" in args:
                known["ln_A_s_1e10"] = np.log(1e10 * args["A_s"])
            if not self._within_bounds(known):
                return False
            self._solver = Solver(module.Class, args, self.classy)
            if not within({n: b for n, b in self.bounded.items() if n not in known}, self._solver):
                return False
            if (
                self._physics
                and self.outside == "reject"
                and not self._physics.covers(self._solver)
            ):
                return False
            super().calculate(state, want_derived, **params)
            self._add_boosts(state)
        except (module.CosmoComputationError, module.CosmoSevereError, NoNonlinearPower) as error:
            detail = f"{params}: {error}"
            at_this_point = not isinstance(error, module.CosmoSevereError)
            if self.stop_at_error or not (at_this_point or NEGATIVE_DENSITY in detail):
                raise LoggedError(self.log, "CLASS stopped at %s", detail) from error
            return self.reject("where CLASS fails", detail)
        return True

    def _within_bounds(self, known: dict[str, Any]) -> bool:
        return within({name: self.bounded[name] for name in self.bounded if name in known}, known)

    def set(self, params_values_dict: dict) -> None:
        """Do nothing, because `calculate` has set the parameters and run CLASS already."""

    def _add_boosts(self, state: dict) -> None:
        for key in self.collectors:
            if key[0] == "Pk_grid":
                k, z, power = state[key]
                z, power = z[::-1], power[::-1]
                if key[1]:
                    boost = self._solver.spectra(z, k, cb="delta_nonu" in key).ln_boost
                    power = power * np.exp(boost)
                state[key] = k, z, power

    def _get_derived_all(self, derived_requested: bool = True) -> tuple[dict, dict]:
        outputs = self.output_params if derived_requested else []
        return (
            {name: self._solver[self.translate_param(name)] for name in outputs},
            {name: self._solver[name] for name in self.derived_extra},
        )

    @classmethod
    def get_bibtex(cls) -> str | None:
        return classy.get_bibtex()

    @classmethod
    def get_path(cls, path: str) -> str:
        return classy.get_path(path)

"""An emulator beside a Boltzmann code, which serves the CMB. Both must see one cosmology."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from cobaya.model import Model
from cobaya.theories.cosmo import BoltzmannBase
from cobaya.theory import TheoryCollection

from ...arrays import Array
from ...cosmology import names
from ...cosmology.interface import Cosmology, Grid, Point
from ...cosmology.parameters import FEEDBACK, MASSES, VARIES
from ...emulation.evaluator import OutOfRange, Unphysical
from ...errors import InputError
from ...inference import priors
from ..hooks import Assembly
from .stock import computed_by, settings_of

COMPARED = Grid(np.array([0, 0.5, 1, 2, 3.0]), np.geomspace(0.01, 1, 40))
# The relative differences that pass: of Ω_m and H(z), and the rms of linear P over k.
TOLERANCES = {"Ω_m": 5e-4, "H(z)": 3e-4, "the linear P(k,z)": 3e-3}
# In P, CLASS and CAMB themselves differ by 0.1 to 0.2%, and by about this for each eV of mnu.
PER_NEUTRINO_MASS = 7e-3
# How far a parameter that only one of the two takes is moved, as shares of its prior's range.
STEPS = (0.2, 0.05, 0.01)
ACOUSTIC_SCALES = (*names.ACOUSTIC_SCALES, *names.ACOUSTIC_SCALES_OF_CAMB)


class Partner:
    """The Boltzmann code that shares a run with `emulator`, or that made a chain in `post`."""

    def __init__(self, theory: Any, emulator: Any, model: Model) -> None:
        self.theory, self.emulator, self.model = theory, emulator, model

    @classmethod
    def of(cls, emulator: Any, assembly: Assembly) -> "Partner | None":
        """Find the Boltzmann code that shares the run with `emulator`, if there is one."""
        model, post = assembly.model, assembly.post
        theories = list(model.theory.values())
        if post and post.likelihoods:
            # A theory that `post` removes has still shaped the likelihoods that it keeps.
            removed = {n: dict(t) for n, t in post.theories.items() if n not in model.theory}
            stock = {name: removed[name] for name in removed if name in ("camb", "classy")}
            theories += TheoryCollection(stock, emulator.packages_path).values()
        others = [t for t in theories if isinstance(t, BoltzmannBase) and t is not emulator]
        added = post and any(str(other) not in post.theories for other in others)
        if len(others) > 1 or added or any(hasattr(other, "join_run") for other in others):
            raise InputError(
                f"{emulator} and {' and '.join(map(str, others))} would all supply P(k,z) and "
                "distances. Keep one, or an emulator and one Boltzmann code. To swap theories in "
                "`post`, put the old one under `remove`."
            )
        return cls(others[0], emulator, model) if others else None

    @property
    def settings(self) -> dict[str, Any]:
        """The Boltzmann code's `extra_args` and parameters, under its own names."""
        return settings_of(self.theory, self.model)

    def require_one_cosmology(self, sampled: Array) -> bool:
        """Refuse a run in which the two theories disagree, at the point `sampled` or near it.

        Their results are compared and not their settings, so that no default, and no parameter
        of a modified code, goes unseen. Returns whether both could be run there.
        """
        if not self._compare(sampled):
            return False
        any(map(self._compare, self._moved(sampled)))
        self.model.parameterization.to_input(sampled)
        return True

    def _moved(self, sampled: Array) -> Iterator[Array]:
        """Points that differ from `sampled` in all that the two theories may take differently."""
        theirs = set(self.theory.get_attr_list_with_helpers("input_params"))
        ours, translate = set(self.emulator.input_params), self.emulator.translate_param
        apart = {n for n in ours | theirs if n not in ours & theirs or translate(n) in MASSES}
        unfelt = (*ACOUSTIC_SCALES, *FEEDBACK, *names.OF_CMB_ALONE)
        apart = {name for name in apart if translate(name) not in unfelt}
        defined = self.model.parameterization.sampled_input_dependence()
        moves = np.array([not apart.isdisjoint([name, *defined[name]]) for name in defined], bool)
        low, high = priors.limits(self.model)
        inwards = np.where(sampled < (low + high) / 2, high - low, low - high)
        for step in STEPS if moves.any() else ():
            yield sampled + step * inwards * moves

    def _compare(self, sampled: Array) -> bool:
        inputs, theory = dict(self.model.parameterization.to_input(sampled)), self.theory
        given = theory.get_attr_list_with_helpers("input_params")
        settings = self.settings | {theory.translate_param(n): inputs[n] for n in given}
        if any(value is VARIES for value in settings.values()):
            raise InputError(
                f"{theory} takes part of its cosmology from another theory, which "
                f"{self.emulator} cannot follow. Let {theory} serve every likelihood."
            )
        exact = computed_by(theory, settings, COMPARED, nonlinear=False)
        params = {name: inputs[name] for name in self.emulator.input_params}
        if "H0" in self.emulator.get_requirements():
            params["H0"] = 299792.458 / exact.distances(COMPARED)[1][0]
        with suppress(OutOfRange, Unphysical):
            if point := self.emulator.evaluator(self.emulator.translated(params)):
                self._require_alike(point, exact, params)
                return True
        return False

    def _require_alike(self, point: Point, exact: Cosmology, params: Mapping[str, float]) -> None:
        ours: Any = point.cosmology
        rates = ours.distances(COMPARED)[1] / exact.distances(COMPARED)[1]
        differences = [abs(ours.Omega_m / exact.Omega_m - 1), np.abs(rates - 1).max(), 0]
        if hasattr(ours, "ln_power"):
            ours, theirs = (one.ln_power(COMPARED, nonlinear=False) for one in (ours, exact))
            differences[2] = np.sqrt(np.mean((ours - theirs) ** 2, axis=1)).max()
        for (quantity, tolerance), difference in zip(TOLERANCES.items(), differences, strict=True):
            allowance = PER_NEUTRINO_MASS * point.values["mnu"] * ("P(k" in quantity)
            if not difference <= tolerance + allowance:
                physics = self.emulator.evaluator.settings
                neutrinos = {n: physics[n] for n in ("deg_ncdm", "N_ur", *MASSES) if n in physics}
                raise InputError(
                    f"{self.emulator} and {self.theory} do not see one cosmology: {quantity} "
                    f"differs by {difference:.2%}. The emulator takes {', '.join(params)}, and "
                    f"its neutrinos have {neutrinos}. Give {self.theory} the same parameters, "
                    "under names that it knows, and the same neutrinos. For any further physics, "
                    "remove the emulator, or train one on it."
                )

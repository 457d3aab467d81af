"""From a run's parameters to an emulated cosmology, for any sampler."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..cosmology.background import DEFAULTS, Background
from ..cosmology.boltzmann import Solver, class_arguments
from ..cosmology.neutrinos import implied_neutrinos
from ..cosmology.parameters import (
    AMPLITUDES,
    EXPANSION_RATES,
    VARIES,
    fixed,
    require_unambiguous,
    without,
)
from ..emulation.emulated import EmulatedCosmology
from ..emulation.physics import Ranges, within, within_each
from . import settings as checks
from .trained_files import load_emulator

FROM_BACKGROUND = tuple(Background.from_params({}).derived())
FROM_POWER = (*AMPLITUDES, "rs_drag")
# Its products, by Cobaya's names.
DISTANCES = ("Hubble", "comoving_radial_distance", "angular_diameter_distance")
POWER = ("Pk_grid", "Pk_interpolator", "sigma8_z", "fsigma8")


class OutOfRange(Exception):
    """A point that the emulator cannot serve. The message says where it lies."""


class Unphysical(Exception):
    """A point whose universe cannot exist, which CLASS rejects too."""


class Point(NamedTuple):
    """A `Cosmology`, or just its background, and all of its parameters by name."""

    cosmology: Any
    values: Any


class Evaluator:
    """The emulator as one run uses it. Bad `settings` are refused here, before any point.

    Without `power`, and with nothing in `settings` that only P(k) depends on, it serves the
    background alone, which needs no training. `drag` adds r_drag, which does.
    """

    def __init__(
        self,
        settings: checks.Settings,
        physics: str | None,
        bounds: Ranges,
        *,
        power: bool,
        drag: bool = False,
    ) -> None:
        require_unambiguous(settings)
        if physics is None:
            settings = {**implied_neutrinos(settings), **settings}
        shaped = power or any(name in AMPLITUDES for name in (*bounds, *settings))
        power = shaped or drag or "rs_drag" in bounds
        if power and physics is None:
            physics = checks.matching_physics(settings)
        emulator = None if physics is None else load_emulator(physics)
        if emulator:
            settings = {**settings, **checks.implied_by(emulator.physics, settings)}
            implied_neutrinos(settings)  # which refuses `mnu` on a physics with no massive ones
        if emulator and power:
            if not shaped:
                settings = {**checks.beside_the_drag(emulator.physics), **settings}
            checks.require_trained(emulator.physics, settings)
        else:
            checks.require_background(settings)

        self.physics, self.emulator = physics, emulator if power else None
        self.settings = settings
        self._fixed = fixed(settings)
        departed = ("Omega_m", "omega_m") if self.emulator and self.emulator.departure else ()
        self.bounds = bounds
        self._early_bounds = without(bounds, (*FROM_POWER, *departed))
        self._late_bounds = without(bounds, self._early_bounds)

    @property
    def cosmological(self) -> list[str]:
        """Parameters that fix a cosmology, chosen so that lensing posteriors are simple in them."""
        if self.emulator:
            return ["S8", *self.emulator.physics.inputs]
        return [name for name, value in self.settings.items() if value is VARIES]

    def __call__(self, params: Mapping[str, float]) -> Point | None:
        """The cosmology at `params`, or `None` if they lie beyond the run's bounds."""
        values = {**self._fixed, **params}
        background = Background.from_params(values)
        values.update(background.derived())
        if not within(self._early_bounds, values):
            return None
        if self.emulator is None:
            if background.omega_cdm < -1e-9:
                raise OutOfRange(f"omega_cdm = {background.omega_cdm:.4g}, which is negative")
            if not background.has_big_bang():
                raise Unphysical
            return Point(background, values)

        physics = self.emulator.physics
        if within(physics.hull, values):
            cosmology = EmulatedCosmology(self.emulator, background, values)
            values.update(cosmology.derived)
            if not within(self._late_bounds, values):
                return None
            if physics.covers(values):
                return Point(cosmology, values)
        raise OutOfRange(physics.excess(values))

    def batch(self, params: Mapping[str, Any], size: int) -> tuple[Point, Any]:
        """The same for columns of parameters, and which of those points are served.

        What it gives for the others has no meaning.
        """
        values = {"h": DEFAULTS["h"], **self._fixed, **params}
        # So that the distances and the power have a row for each point, even where they are fixed.
        for name in values.keys() & {*EXPANSION_RATES, *AMPLITUDES}:
            values[name] = values[name] * np.ones((size, 1))
        with np.errstate(all="ignore"):
            background = Background.from_params(values)
            values.update(background.derived())
            cosmology: Any = background
            if self.emulator:
                cosmology = EmulatedCosmology(self.emulator, background, values)
                values.update(cosmology.derived)
                served = self.emulator.physics.covers_each(values)
            else:
                served = (background.omega_cdm >= 0) & background.has_big_bang()
        return Point(cosmology, values), (served & within_each(self.bounds, values))[:, 0]

    def on_class(self, new_class: Any, params: Mapping[str, float]) -> Solver:
        """CLASS itself at `params`, with the settings that the emulator stands for."""
        args = without(self.settings, checks.EXTENT)
        if self.emulator:
            args |= self.emulator.physics.extra_args
            args |= {"output": "mPk", "z_max_pk": self.emulator.grid.z[-1]}
        return Solver(new_class, class_arguments(new_class, args | dict(params)))

"""From a run's parameters to an emulated cosmology, for any sampler."""

from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import TYPE_CHECKING, Any

import numpy as np

from ..cosmology.background import Background
from ..cosmology.boltzmann import Solver, class_arguments
from ..cosmology.interface import Point, Values
from ..cosmology.neutrinos import implied_neutrinos
from ..cosmology.parameters import (
    AMPLITUDES,
    VARIES,
    fixed,
    require_unambiguous,
    without,
)
from . import settings as checks
from .emulated import EmulatedCosmology
from .physics import Ranges, within
from .trained_files import load_emulator

if TYPE_CHECKING:
    from classy import Class

FROM_BACKGROUND = tuple(Background.from_params({}).derived())
FROM_POWER = (*AMPLITUDES, "rs_drag")
# The emulator's products, by Cobaya's names.
DISTANCES = ("Hubble", "comoving_radial_distance", "angular_diameter_distance")
POWER = ("Pk_grid", "Pk_interpolator", "sigma8_z", "fsigma8")


class OutOfRange(Exception):
    """A point that the emulator cannot serve. The message says where it lies."""


class Unphysical(Exception):
    """A point whose universe cannot exist, which CLASS rejects too."""


class Status(IntEnum):
    """Whether the emulator serves a point. Compiled code returns this, as it cannot raise."""

    SERVED = 0
    BEYOND_BOUNDS = 1
    UNPHYSICAL = 2
    OUT_OF_RANGE = 3


class Evaluator:
    """The emulator as one run uses it. Bad `settings` are refused here, before any point.

    Parameters
    ----------
    settings
        The run's `extra_args` and cosmological parameters, under CLASS's names.
    physics
        A shipped physics or a trained file. By default it is the one that matches `settings`.
    bounds
        Limits on parameters, sampled or derived, beyond which the prior is zero.
    power
        Whether P(k,z) is needed. If not, and with nothing in `settings` that only P(k) depends on,
        the background alone is served, which needs no training.
    drag
        Whether r_drag is needed, which does need a trained emulator.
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
        needs_spectrum = power or any(name in AMPLITUDES for name in (*bounds, *settings))
        power = needs_spectrum or drag or "rs_drag" in bounds
        if power and physics is None:
            physics = checks.matching_physics(settings)
        emulator = None if physics is None else load_emulator(physics)
        if emulator:
            settings = {**settings, **checks.implied_by(emulator.physics, settings)}
            implied_neutrinos(settings)  # which refuses `mnu` on a physics with no massive ones
        if emulator and power:
            if not needs_spectrum:
                settings = {**checks.inputs_that_r_drag_ignores(emulator.physics), **settings}
            checks.require_trained(emulator.physics, settings)
        else:
            checks.require_background(settings)

        self.physics, self.emulator = physics, emulator if power else None
        self.settings = settings
        self._fixed = {name: np.float64(value) for name, value in fixed(settings).items()}
        corrected = ("Omega_m", "omega_m") if self.emulator and self.emulator.departure else ()
        self.bounds = bounds
        self._early_bounds = without(bounds, (*FROM_POWER, *corrected))
        self._late_bounds = without(bounds, self._early_bounds)

    @property
    def cosmological(self) -> list[str]:
        """Parameters that fix a cosmology, chosen so that lensing posteriors are simple in them."""
        if self.emulator:
            return ["S8", *self.emulator.physics.inputs]
        return [name for name, value in self.settings.items() if value is VARIES]

    def evaluate(self, params: Values) -> tuple[Point, Status]:
        """Compute the cosmology at `params`, as a pure function.

        The point has a meaning only if the status is `SERVED`.
        """
        values = {**self._fixed, **params}
        background = Background.from_params(values)
        values |= background.derived()
        cosmology: Any = background
        # The first that a point fails decides its status.
        tests = [(within(self._early_bounds, values), Status.BEYOND_BOUNDS)]
        if self.emulator is None:
            tests.append((background.omega_cdm >= -1e-9, Status.OUT_OF_RANGE))
            tests.append((background.has_big_bang(), Status.UNPHYSICAL))
        else:
            cosmology = EmulatedCosmology(self.emulator, background, values)
            values |= cosmology.derived
            tests.append((within(self.emulator.physics.hull, values), Status.OUT_OF_RANGE))
            tests.append((within(self._late_bounds, values), Status.BEYOND_BOUNDS))
            tests.append((self.emulator.physics.covers(values), Status.OUT_OF_RANGE))
        status: Any = int(Status.SERVED)
        for passed, failure in reversed(tests):
            status = passed * status + (1 - passed) * int(failure)
        return Point(cosmology, values), status

    def __call__(self, params: Values) -> Point | None:
        """Compute the cosmology at plain numbers, or return `None` beyond the run's bounds.

        Raises
        ------
        OutOfRange, Unphysical
            If the point is not served for another reason.
        """
        with np.errstate(all="ignore"):
            point, status = self.evaluate({n: np.float64(value) for n, value in params.items()})
        if status == Status.UNPHYSICAL:
            raise Unphysical
        if status == Status.OUT_OF_RANGE and self.emulator:
            raise OutOfRange(self.emulator.physics.excess(point.values))
        if status == Status.OUT_OF_RANGE:
            raise OutOfRange(f"omega_cdm = {point.values['omega_cdm']:.4g}, which is negative")
        return point if status == Status.SERVED else None

    def on_class(self, new_class: Callable[[], "Class"], params: Mapping[str, float]) -> Solver:
        """Run cLASS itself at `params`, with the settings that the emulator stands for."""
        args = without(self.settings, checks.EXTENT)
        if self.emulator:
            args |= self.emulator.physics.extra_args
            args |= {"output": "mPk", "z_max_pk": self.emulator.grid.z[-1]}
        return Solver(new_class, class_arguments(new_class, args | dict(params)))

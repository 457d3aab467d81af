"""The coordinates in which each part of P(k,z) is simplest to regress."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..arrays import Array
from ..cosmology.background import Background
from ..cosmology.growth import Suppression
from ..cosmology.parameters import EVOLUTIONS, FEEDBACK
from ..numbers import entries, log, row
from .design import LOGARITHMIC
from .physics import Physics

# P(k) is more evenly curved in these functions of the parameters.
WARPS: dict[str, Callable[[float], float]] = {"m_ncdm": lambda mass: abs(mass) ** 0.5}
WARPS |= dict.fromkeys(LOGARITHMIC, lambda value: log(abs(value)))
# How much growth dark energy has cost since z = 1, from z = 3 to 1, and before z = 3.
EPOCHS = ("late_growth", "middle_growth", "early_growth")
EARLY = "dark_energy_at_recombination"


def dark_energy_evolves(physics: Physics) -> bool:
    """Whether w0 and wa both vary, which makes the growth too rich to leave to a regressor."""
    return "w0_fld" in physics.inputs and any(name in physics.inputs for name in EVOLUTIONS)


class Inputs:
    """What each regression sees of a point. The amplitude enters only the boost."""

    def __init__(self, physics: Physics, z: Array, *, growth: bool) -> None:
        names = [*physics.inputs, *(EPOCHS if growth else ())]
        self.tilted = "n_s" in names
        self.scalars = [name for name in names if name not in FEEDBACK] + [EARLY] * growth
        self.transfer = [name for name in self.scalars if name != "n_s"]
        self.boost = [name for name in names if name != "n_s"]
        densities = {"omega_cdm", "omega_b"} <= set(names)
        self._neutrino_share = densities and "m_ncdm" in names
        self._baryon_share = densities and growth
        self._suppression = Suppression(np.append(z, (1, 3))) if growth else None
        self._none = np.zeros_like(z)

    def growth(self, background: Background) -> tuple[Array, dict[str, float]]:
        """The analytic part of ln(growth) at each z, and what it adds to a point."""
        if self._suppression is None:
            return self._none, {}
        ln_growth = self._suppression(background)
        today, at_1, at_3, early = entries(ln_growth.take((0, -3, -2, -1), -1))
        added = today - at_1, at_1 - at_3, at_3, early
        return ln_growth[..., :-3], dict(zip((*EPOCHS, EARLY), added, strict=True))

    def of_scalars(self, point: Mapping[str, float]) -> Array:
        return row(*coordinates(self.scalars, point))

    def of_transfer(self, point: Mapping[str, float]) -> Array:
        return row(*coordinates(self.transfer, point))

    def of_boost(self, point: Mapping[str, float], ln_A: float, scalars: Any) -> Array:
        _, large, middle, small, _ = scalars
        x = coordinates(self.boost, point)
        if self._neutrino_share:
            matter = point["omega_cdm"] + point["omega_b"]
            x[self.boost.index("m_ncdm")] = point["m_ncdm"] / matter
        if self._baryon_share:
            matter = point["omega_cdm"] + point["omega_b"]
            x[self.boost.index("omega_b")] = log(point["omega_b"] / matter)
        amplitude = middle + ln_A / 2
        if self._suppression:  # at z = 1, the middle of the redshifts that matter
            amplitude = amplitude + point["middle_growth"] + point["early_growth"]
        slopes = [middle - large, small - middle] if self.tilted else []
        return row(*x, amplitude, *slopes)


def coordinates(names: Sequence[str], point: Mapping[str, float]) -> list[float]:
    """The named parameters as a regressor sees them."""
    return [WARPS[name](point[name]) if name in WARPS else point[name] for name in names]

"""The coordinates in which each part of P(k,z) is simplest to regress."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..arrays import Array, vector, xp
from ..cosmology.background import Background
from ..cosmology.growth import Suppression
from ..cosmology.parameters import EVOLUTIONS, FEEDBACK
from .design import LOGARITHMIC
from .physics import Physics

# P(k) is more evenly curved in these functions of the parameters.
WARPS: dict[str, Callable[[float], float]] = {"m_ncdm": lambda mass: xp.sqrt(abs(mass))}
WARPS |= dict.fromkeys(LOGARITHMIC, lambda value: xp.log(abs(value)))
# How much growth dark energy has cost since z = 1, from z = 3 to 1, and before z = 3.
EPOCHS = ("late_growth", "middle_growth", "early_growth")
EARLY = "dark_energy_at_recombination"


def dark_energy_evolves(physics: Physics) -> bool:
    """Say whether w0 and wa both vary, which makes the growth too rich to leave to a regressor."""
    return "w0_fld" in physics.inputs and any(name in physics.inputs for name in EVOLUTIONS)


class Inputs:
    """The coordinates that each regressor of `physics` takes. Only the boost's hold the amplitude.

    With `growth`, the growth factor at the redshifts `z` is analytic, and joins the coordinates.
    """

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
        """Compute the analytic ln(D/a), of shape (len(z),), and the inputs it adds, by name."""
        if self._suppression is None:
            return self._none, {}
        ln_growth = self._suppression(background)
        today, at_1, at_3, early = ln_growth[0], *ln_growth[-3:]
        added = today - at_1, at_1 - at_3, at_3, early
        return ln_growth[:-3], dict(zip((*EPOCHS, EARLY), added, strict=True))

    def of_scalars(self, point: Mapping[str, float]) -> Array:
        """Give the input vector of the regressor of σ8, r_drag and the rms fluctuations."""
        return vector(*coordinates(self.scalars, point))

    def of_transfer(self, point: Mapping[str, float]) -> Array:
        """Give the input vector of the regressor of the linear transfer term."""
        return vector(*coordinates(self.transfer, point))

    def of_boost(self, point: Mapping[str, float], ln_A: float, scalars: Array) -> Array:
        """Give the input vector of the regressors of the non-linear boost.

        `ln_A` is ln(10¹⁰ A_s), and `scalars` is the output of `PowerEmulator.scalars`.
        """
        _, large, middle, small, _ = scalars
        x = coordinates(self.boost, point)
        if self._neutrino_share:
            matter = point["omega_cdm"] + point["omega_b"]
            x[self.boost.index("m_ncdm")] = point["m_ncdm"] / matter
        if self._baryon_share:
            matter = point["omega_cdm"] + point["omega_b"]
            x[self.boost.index("omega_b")] = xp.log(point["omega_b"] / matter)
        amplitude = middle + ln_A / 2
        if self._suppression:  # at z = 1, the middle of the redshifts that matter
            amplitude = amplitude + point["middle_growth"] + point["early_growth"]
        slopes = [middle - large, small - middle] if self.tilted else []
        return vector(*x, amplitude, *slopes)


def coordinates(names: Sequence[str], point: Mapping[str, float]) -> list[float]:
    """List the parameters `names` of `point` as regressors take them, some as logs or roots."""
    return [WARPS[name](point[name]) if name in WARPS else point[name] for name in names]

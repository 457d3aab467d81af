"""The rule that carries the non-linear boost into the regime where CLASS has none.

CLASS returns linear power, without saying so, once the non-linear scale lies beyond its
k_max. That happens at a nearly fixed small-scale amplitude, so the rule is anchored at an
amplitude just above it and not at one of CLASS's time steps: the result is then
continuous in redshift and in the parameters.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from ..arrays import Array

# The small-scale amplitude down to which each method's own result is used.
ANCHORS = {"hmcode": 1.75, "halofit": 1.47}
# A factor in amplitude that spans about one of CLASS's time steps.
STEP = 1.1


def small_scale_amplitude(k: Array, ln_linear: Array, k_max: float) -> Array:
    """Compute the rms linear fluctuation in all modes below `k_max`, √(∫ d ln k k³P / 2π²).

    `k` and `k_max` are in 1/Mpc. `ln_linear` is ln P in Mpc³, of shape (..., len(k)), and the
    result has the shape (...).
    """
    variance = CubicSpline(np.log(k), k**3 * np.exp(ln_linear) / (2 * np.pi**2), axis=-1)
    return np.sqrt(variance.integrate(np.log(k[0]), np.log(k_max)))


@dataclass(frozen=True)
class Boost:
    """ln(P_nl/P_lin) as CLASS gave it, in rows of rising small-scale amplitude.

    `values` has the shape (len(amplitude), len(k)), with `k` in 1/Mpc. CLASS's result is used down
    to the amplitude `anchor`.
    """

    amplitude: Array
    k: Array
    values: Array
    anchor: float

    @property
    def lowest_known(self) -> float:
        """The amplitude below which the boost is continued."""
        return max(self.anchor, self.amplitude[0] / STEP)

    def __call__(self, amplitude: Array, k: Array) -> Array:
        """Compute ln(P_nl/P_lin), of shape (len(amplitude), len(k)), for `k` in 1/Mpc.

        Below the anchor, P_nl/P_lin = 1 + a·x² + b·x⁴ in the amplitude x, as in
        perturbation theory, with the value and slope that CLASS has at the anchor.
        """
        values = CubicSpline(np.log(self.k), self.values, axis=1)(np.log(k))
        known = CubicSpline(np.log(self.amplitude), values)
        ln_anchor = np.log(self.lowest_known)
        excess = np.expm1(known(ln_anchor))
        # A steeper rise than x⁴ would need a < 0, which can turn P negative.
        slope = np.minimum((1 + excess) * known(ln_anchor, 1), 4 * np.abs(excess) + 1)
        b = slope / 2 - excess
        x = amplitude[:, None] / self.lowest_known
        x2 = np.minimum(x, 1) ** 2
        return np.where(x < 1, np.log1p((excess - b + b * x2) * x2), known(np.log(amplitude)))

"""The growth of structure: σ8(z) and fσ8(z) from a linear P(k,z), and a quick estimate."""

from functools import lru_cache

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import spherical_jn

from ..arrays import Array
from ..numbers import at_least, exp, row
from .background import Background
from .interface import Cosmology, Grid

K = np.geomspace(1e-3, 3, 150)
STEP = 1e-3  # in redshift, for the derivative


def growth(cosmology: Cosmology, grid: Grid, h: float) -> tuple[Array, Array]:
    """σ8(z) and −dσ8/d ln(1+z) at the redshifts of `grid`, both over σ8 today."""
    stepped, x = _stepped(grid), K * 8 / h
    window = K**3 * (spherical_jn(1, x) / x) ** 2
    sigma = np.sqrt(np.exp(cosmology.ln_power(stepped, nonlinear=False)) @ window)
    here, nearer, farther = (sigma[1:] / sigma[0]).reshape(3, -1)
    return here, (1 + grid.z) * (nearer - farther) / STEP


@lru_cache(maxsize=32)
def _stepped(grid: Grid) -> Grid:
    # The step goes down, so that it stays within the redshifts that were asked for.
    nearer = np.maximum(grid.z - STEP, 0)
    return Grid(np.concatenate([[0], grid.z, nearer, nearer + STEP]), K, tolerance=1e-9)


class Suppression:
    """ln(D/a) at the redshifts `z`, for the growth rate Ω_m(a)^0.55 of matter and dark energy.

    One more number follows: its slope in ln a near recombination, which sets the sound horizon.
    It is good to a few per cent, which leaves a regressor only a small and smooth remainder.
    Trained files depend on its exact form.
    """

    def __init__(self, z: Array) -> None:
        ln_a = -7 * np.linspace(1, 0, 40) ** 2
        self._exponents = 3 * np.array([-ln_a, np.exp(ln_a) - 1])
        each = np.eye(len(ln_a))
        self._integral = np.vstack(
            [CubicSpline(ln_a, each).antiderivative()(-np.log1p(z)), each[0]]
        )

    def __call__(self, background: Background) -> Array:
        w0, wa = background.w0, background.wa
        today = at_least(1 / background.Omega_m - 1, 0)
        dark_over_matter = today * exp(row(w0 + wa, wa).dot(self._exponents))
        return ((1 + dark_over_matter) ** -0.55 - 1).dot(self._integral.T)

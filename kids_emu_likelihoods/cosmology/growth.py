"""The growth of structure: σ8(z) and fσ8(z) from a linear P(k,z), and a quick estimate."""

from functools import lru_cache

import numpy as np
from scipy.interpolate import CubicSpline

from ..arrays import Array, vector, xp
from .background import Background
from .interface import Cosmology, Grid

K = np.geomspace(1e-3, 3, 150)
STEP = 1e-3  # in redshift, for the derivative


def growth(cosmology: Cosmology, grid: Grid, h: float) -> tuple[Array, Array]:
    """Compute σ8(z) and fσ8(z) = −dσ8/d ln(1+z), both in units of σ8 today.

    Each has the shape (len(grid.z),). `h` sets the top hat's radius of 8 Mpc/h.
    """
    stepped, x = _stepped(grid), K * 8 / h
    window = K**3 * ((xp.sin(x) - x * xp.cos(x)) / x**3) ** 2
    sigma = xp.sqrt(xp.exp(cosmology.ln_power(stepped, nonlinear=False)) @ window)
    here, nearer, farther = (sigma[1:] / sigma[0]).reshape(3, -1)
    return here, (1 + grid.z) * (nearer - farther) / STEP


@lru_cache(maxsize=32)
def _stepped(grid: Grid) -> Grid:
    # The step goes down, so that it stays within the redshifts that were asked for.
    nearer = np.maximum(grid.z - STEP, 0)
    return Grid(np.concatenate([[0], grid.z, nearer, nearer + STEP]), K, tolerance=1e-9)


class Suppression:
    """The growth that dark energy suppresses: ln(D/a) at `z`, for the growth rate Ω_m(a)^0.55.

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
        """Compute ln(D/a) at each redshift, and then its early slope, with shape (len(z) + 1,)."""
        w0, wa = background.w0, background.wa
        today = xp.maximum(1 / background.Omega_m - 1, 0)
        dark_over_matter = today * xp.exp(vector(w0 + wa, wa) @ self._exponents)
        return self._integral @ ((1 + dark_over_matter) ** -0.55 - 1)

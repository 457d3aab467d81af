"""σ8(z) and fσ8(z), from a cosmology's linear P(k,z)."""

from functools import lru_cache

import numpy as np
from scipy.special import spherical_jn

from ..arrays import Array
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

"""How a CLASS model's expansion departs from `Background`, for models that it cannot describe."""

from functools import lru_cache

import numpy as np

from ..arrays import Array, spline_matrix, xp
from .background import Background, quadrature
from .interface import Cosmology, Grid

NODES = Grid(np.expm1(np.linspace(0, np.log1p(25), 50)))
NEGLIGIBLE = 1e-4


def departure(exact: Cosmology, background: Background) -> Array:
    """Measure how the expansion of an `exact` cosmology differs from that of `background`.

    Returns
    -------
    Array of shape (1 + len(NODES.z),)
        ln(exact / background) of Ω_m, and then of c/H at each of `NODES`.
    """
    ratios = exact.distances(NODES)[1] / background.distances(NODES)[1]
    return np.log(np.append(exact.Omega_m / background.Omega_m, ratios))


def matters(departures: Array) -> bool:
    """Say whether any of `departures`, a row from `departure` for each run, is worth emulating.

    CLASS counts only part of a nearly massless neutrino as matter, so Ω_m has a wider margin.
    """
    size = np.abs(departures).max(axis=0)
    return bool(size[0] > 5 * NEGLIGIBLE or size[1:].max() > NEGLIGIBLE)


class CorrectedBackground:
    """The expansion of `background`, with Ω_m and c/H rescaled by a result of `departure`."""

    def __init__(self, background: Background, departure: Array) -> None:
        self.background = background
        self.Omega_m = background.Omega_m * xp.exp(departure[0])
        self._ln_ratios = departure[1:]

    def distances(self, grid: Grid) -> tuple[Array, Array]:
        """Compute the comoving radial distance χ and c/H, in Mpc, each of shape (len(grid.z),)."""
        ratios = xp.exp(_to_quadrature(grid) @ self._ln_ratios)
        return quadrature(grid).distances(ratios / xp.sqrt(self.background.squared_rate(grid)))


@lru_cache(maxsize=64)
def _to_quadrature(grid: Grid) -> Array:
    if grid.z.max() > NODES.z[-1]:
        raise ValueError(f"This model's distances are emulated only up to z = {NODES.z[-1]:.0f}")
    return spline_matrix(np.log1p(NODES.z), -np.log(quadrature(grid).a))

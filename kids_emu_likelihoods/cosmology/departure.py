"""How a CLASS model's expansion departs from `Background`, for models that it cannot describe."""

from functools import lru_cache

import numpy as np

from ..arrays import Array, spline_matrix
from ..numbers import entries, exp
from .background import Background, quadrature
from .interface import Cosmology, Grid

NODES = Grid(np.expm1(np.linspace(0, np.log1p(25), 50)))
NEGLIGIBLE = 1e-4


def departure(exact: Cosmology, background: Background) -> Array:
    """ln of the ratio of the two Ω_m, and then of the two c/H at the nodes."""
    ratios = exact.distances(NODES)[1] / background.distances(NODES)[1]
    return np.log(np.append(exact.Omega_m / background.Omega_m, ratios))


def matters(departures: Array) -> bool:
    """Whether any of these rows is worth emulating.

    CLASS counts only part of a nearly massless neutrino as matter, which is not.
    """
    size = np.abs(departures).max(axis=0)
    return bool(size[0] > 5 * NEGLIGIBLE or size[1:].max() > NEGLIGIBLE)


class Departed:
    """A background with its `departure` put back."""

    def __init__(self, background: Background, departure: Array) -> None:
        self.background = background
        self.Omega_m = background.Omega_m * exp(entries(departure[..., :1])[0])
        self._ln_ratios = departure[..., 1:]

    def distances(self, grid: Grid) -> tuple[Array, Array]:
        ratios = exp(self._ln_ratios.dot(_to_quadrature(grid).T))
        return quadrature(grid).distances(ratios * self.background.squared_rate(grid) ** -0.5)


@lru_cache(maxsize=64)
def _to_quadrature(grid: Grid) -> Array:
    if grid.z.max() > NODES.z[-1]:
        raise ValueError(f"This model's distances are emulated only up to z = {NODES.z[-1]:.0f}")
    return spline_matrix(np.log1p(NODES.z), -np.log(quadrature(grid).a))

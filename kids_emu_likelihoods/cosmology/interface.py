"""All that a likelihood needs to know of a cosmology, whatever computed it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from ..arrays import Array, spline_matrix

Values = Mapping[str, float]  # parameters, by name


@dataclass(frozen=True, eq=False)
class Grid:
    """Redshifts, and wavenumbers in 1/Mpc, that a caller asks for again and again.

    A cosmology may keep its interpolation weights for each grid that it has seen.
    """

    z: Array
    k: Array = field(default_factory=lambda: np.empty(0))
    # An rms error in ln P that the caller cannot notice, and that may be traded for speed.
    tolerance: float = 1e-5
    # For k that is even in ln k: give the weights of the cubic B-splines that pass through ln P.
    b_splines: bool = False


class Cosmology(Protocol):
    """The expansion history and matter power spectrum at one point in parameter space."""

    @property
    def Omega_m(self) -> float:
        """The matter density today, massive neutrinos included."""

    @property
    def Omega_k(self) -> float:
        """The curvature today, which is positive in an open universe."""

    def distances(self, grid: Grid) -> tuple[Array, Array]:
        """Compute the comoving radial distance χ and c/H, in Mpc, each of shape (len(grid.z),)."""

    def ln_power(self, grid: Grid, *, nonlinear: bool) -> Array:
        """Compute ln P in Mpc³, of shape (len(grid.z), len(grid.k)).

        Beyond the computed wavenumbers, P goes on as a power law.
        """


class Point(NamedTuple):
    """One point of a run: its cosmology, and all of its parameters by name.

    In a run that needs distances alone, the cosmology has no `ln_power`.
    """

    cosmology: Cosmology
    values: Values

    def with_values(self, more: Values) -> "Point":
        """Return the same point with `more` parameters, such as a likelihood's own."""
        return Point(self.cosmology, {**self.values, **more})


def resampling(known: Grid, wanted: Grid) -> tuple[Array, Array]:
    """Build the matrices for which `in_z @ ln_power @ in_k` splines ln P to another grid.

    Returns
    -------
    in_z
        Of shape (len(wanted.z), len(known.z)).
    in_k
        Of shape (len(known.k), len(wanted.k)).
    """
    in_k = spline_matrix(np.log(known.k), np.log(wanted.k))
    if wanted.b_splines:
        at_nodes = np.eye(len(wanted.k))
        at_nodes[1:-1] = (at_nodes[:-2] + 4 * at_nodes[1:-1] + at_nodes[2:]) / 6
        in_k[:] = np.linalg.solve(at_nodes, in_k)
    return spline_matrix(np.log1p(known.z), np.log1p(wanted.z)), in_k.T


def resample(ln_power: Array, known: Grid, wanted: Grid) -> Array:
    """Spline ln P, of shape (z, k), from the grid `known` to `wanted`, in ln(1+z) and ln k."""
    in_z, in_k = resampling(known, wanted)
    return in_z @ ln_power @ in_k

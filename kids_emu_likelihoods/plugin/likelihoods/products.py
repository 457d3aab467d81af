"""A `Cosmology` made of Cobaya's standard products, so that any theory can serve."""

from typing import Any

import numpy as np
from cobaya.theory import Provider

from ...arrays import Array
from ...cosmology.interface import Grid, Point, resample

K_MAX = 20.0  # 1/Mpc; P is a power law beyond


def requirements(distances: Grid, z_max: float) -> dict[str, Any]:
    """List what `Products` needs to give distances on a grid, and P up to `z_max`."""
    z = np.expm1(np.linspace(0, np.log1p(z_max), 16))
    return {
        "comoving_radial_distance": {"z": distances.z},
        "Hubble": {"z": distances.z},
        "Pk_grid": {"z": z, "k_max": K_MAX, "nonlinear": (False, True)},
    }


class TransverseDistances:
    """The `Cosmology` of a likelihood that has asked a Cobaya `provider` for D_A alone.

    It is the flat one with those distances, so curvature is not counted twice.
    """

    def __init__(self, provider: Provider) -> None:
        self.provider = provider

    def point(self) -> Point:
        """Give these distances as a `Point`, with Ω_k = 0 and a placeholder h = 1."""
        return Point(self, {"Omega_k": 0.0, "h": 1.0})  # type: ignore[arg-type]

    def distances(self, grid: Grid) -> tuple[Array, None]:
        """Give (1+z) D_A in Mpc, of shape (len(grid.z),), and `None` in place of c/H."""
        return (1 + grid.z) * self.provider.get_angular_diameter_distance(grid.z), None


class Products:
    """The current cosmology of a Cobaya `provider`, as a `Cosmology`."""

    def __init__(self, provider: Provider) -> None:
        self.provider = provider

    @property
    def Omega_m(self) -> float:
        """The density of matter today, over the critical density."""
        # The provider would prefer a dropped parameter of this name, whatever the user meant by it.
        theory = self.provider.requirement_providers.get("omegam", self.provider)
        return theory.get_param("omegam")

    def distances(self, grid: Grid) -> tuple[Array, Array]:
        """Give χ and c/H in Mpc, each of shape (len(grid.z),)."""
        rate = self.provider.get_Hubble(grid.z, units="1/Mpc")
        return self.provider.get_comoving_radial_distance(grid.z), 1 / rate

    def ln_power(self, grid: Grid, *, nonlinear: bool) -> Array:
        """Give ln P(k,z), with P in Mpc³, of shape (len(grid.z), len(grid.k))."""
        k, z, power = self.provider.get_Pk_grid(nonlinear=nonlinear)
        # Another likelihood's redshifts may lie on top of ours, which a spline cannot bear.
        _, rows = np.unique(np.round(z, 3), return_index=True)
        return resample(np.log(power[rows]), Grid(z[rows], k), grid)

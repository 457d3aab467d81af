"""The base of the likelihoods that need distances alone."""

from cobaya.theory import Provider

from ...arrays import Array
from ...cosmology.interface import Grid, Point
from .base import DataLikelihood


class DistanceLikelihood(DataLikelihood):
    """A likelihood that asks its theory for the angular diameter distance D_A."""

    allow_overlap: bool

    def initialize_with_provider(self, provider: Provider) -> None:
        super().initialize_with_provider(provider)
        self.served_by("angular_diameter_distance")

    def point_from_products(self) -> Point:
        """Describe the theory's cosmology as the flat one with the same D_A.

        So curvature is not counted twice. The point's h is a placeholder.
        """
        return Point(_Transverse(self.provider), {"Omega_k": 0.0, "h": 1.0})  # type: ignore[arg-type]


class _Transverse:
    def __init__(self, provider: Provider) -> None:
        self.provider = provider

    def distances(self, grid: Grid) -> tuple[Array, None]:
        return (1 + grid.z) * self.provider.get_angular_diameter_distance(grid.z), None

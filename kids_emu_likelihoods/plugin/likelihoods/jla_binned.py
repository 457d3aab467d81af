"""The likelihood of JLA's 31 binned distances."""

from collections.abc import Mapping
from typing import Any

from cobaya.theory import Provider

from ...arrays import Array
from ...cosmology.interface import Point
from ...supernovae.binned import BinnedModel
from ...surveys.jla import read_binned
from .base import DataLikelihood
from .products import TransverseDistances


class JLABinned(DataLikelihood):
    r"""JLA supernovae in 31 bins \cite{Betoule:2014frx}, with the offset at its best fit."""

    allow_overlap: bool

    @classmethod
    def get_bibtex(cls) -> str | None:
        return cls.get_text_file_content("JLA.bibtex")

    def initialize(self) -> None:
        self.z, self.data, self.covariance = read_binned()
        self.model = BinnedModel(self.z, self.data, self.covariance)

    def get_requirements(self) -> dict[str, Any]:
        return {"angular_diameter_distance": {"z": self.z}}

    def initialize_with_provider(self, provider: Provider) -> None:
        super().initialize_with_provider(provider)
        self.served_by("angular_diameter_distance")

    def point_from_products(self) -> Point:
        """Describe the current cosmology by the theory's angular diameter distances."""
        return TransverseDistances(self.provider).point()

    def predict(self, values: Mapping[str, float]) -> Array:
        """Model the distance moduli in mag, of shape (31,), with the offset at its best fit."""
        return self.model.prediction(self.provider.get_angular_diameter_distance(self.z))

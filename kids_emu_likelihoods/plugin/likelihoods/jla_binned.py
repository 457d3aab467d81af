"""The likelihood of JLA's 31 binned distances."""

from collections.abc import Mapping
from typing import Any

from ...arrays import Array
from ...supernovae.binned import BinnedModel
from ...surveys.jla import read_binned
from .distances import DistanceLikelihood


class JLABinned(DistanceLikelihood):
    r"""JLA supernovae in 31 bins \cite{Betoule:2014frx}, with the offset at its best fit."""

    @classmethod
    def get_bibtex(cls) -> str | None:
        return cls.get_text_file_content("JLA.bibtex")

    def initialize(self) -> None:
        self.z, self.data, self.covariance = read_binned()
        self.model = BinnedModel(self.z, self.data, self.covariance)

    def get_requirements(self) -> dict[str, Any]:
        return {"angular_diameter_distance": {"z": self.z}}

    def predict(self, values: Mapping[str, float]) -> Array:
        """Model the distance moduli in mag, of shape (31,), with the offset at its best fit."""
        return self.model.prediction(self.provider.get_angular_diameter_distance(self.z))

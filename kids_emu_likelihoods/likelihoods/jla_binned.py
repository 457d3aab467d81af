"""The likelihood of JLA's 31 binned distances."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..cosmology.background import angular_diameter_distance
from ..cosmology.interface import Grid
from ..gaussian import whitening
from ..surveys.jla import read_binned
from .base import DataLikelihood


class JLABinned(DataLikelihood):
    r"""JLA supernovae in 31 bins \cite{Betoule:2014frx}, with the offset at its best fit."""

    allow_overlap: bool

    @classmethod
    def get_bibtex(cls) -> str | None:
        return cls.get_text_file_content("JLA.bibtex")

    def initialize(self) -> None:
        self.z, self.data, self.covariance = read_binned()
        self._grid = Grid(self.z)
        whiten = whitening(self.covariance, "binned JLA")
        ones = whiten.sum(axis=1)
        self._best_offset = ones @ whiten / (ones @ ones)
        self._whitening = whiten - np.outer(ones, self._best_offset)

    def get_requirements(self) -> dict[str, Any]:
        return {"angular_diameter_distance": {"z": self.z}}

    def _residual(self, distances: Array | None = None) -> Array:
        if distances is None:
            distances = self.provider.get_angular_diameter_distance(self.z)
        return self.data - 5 * np.log10((1 + self.z) ** 2 * distances)

    def chi2(self, values: Mapping[str, float]) -> float:
        residual = self._whitening.dot(self._residual())
        return float(residual.dot(residual))

    def chi2_of_each(self, cosmology: Any, batch: Mapping[str, Any]) -> Any:
        distances = angular_diameter_distance(cosmology, self._grid, batch)
        residuals = self._residual(distances) @ self._whitening.T
        return np.vecdot(residuals, residuals)

    def predict(self, values: Mapping[str, float]) -> Array:
        residual = self._residual()
        return self.data - residual + self._best_offset @ residual

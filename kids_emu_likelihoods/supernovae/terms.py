"""The light-curve model in the form that compression needs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..arrays import Array
from ..cosmology.background import angular_diameter_distance
from ..cosmology.interface import Cosmology
from ..files import fingerprint
from .model import BEST_FIT, LightCurveModel


class LightCurveTerms:
    """The model is the coefficients of `LightCurveModel`, which vanish for a perfect fit.

    Compression uses the covariance at one α and β. χ² still has it at each point's own.
    """

    nonlinear: Sequence[str] = ()

    def __init__(self, model: LightCurveModel) -> None:
        self.model = model
        eigenvalues, vectors = np.linalg.eigh(model.form(BEST_FIT)[1])
        kept = eigenvalues > 1e-12 * eigenvalues[-1]
        self.whitening = (vectors[:, kept] * np.sqrt(eigenvalues[kept])).T
        self.data = np.zeros(len(vectors))
        self.key = fingerprint(model.given, [f"{value:.5e}" for value in eigenvalues[kept][-5:]])

    def _distances(self, cosmology: Cosmology, values: Mapping[str, float]) -> Array:
        return angular_diameter_distance(cosmology, self.model.grid, values)

    def terms(self, cosmology: Cosmology, values: Mapping[str, float]) -> Array:
        nothing = dict.fromkeys(self.model.given, 0.0)
        return self.model.coefficients(self._distances(cosmology, values), nothing)[None]

    def weights(self, values: Mapping[str, float]) -> Sequence[float]:
        return (1,)

    def offset(self, values: Mapping[str, float]) -> Array:
        offset = np.zeros(len(self.data))
        offset[1 : 1 + len(self.model.given)] = [values[name] for name in self.model.given]
        return offset

    def chi2(self, cosmology: Cosmology, values: Mapping[str, float]) -> float:
        return self.model.chi2(self._distances(cosmology, values), values)

    def finish(self, compression: Any) -> Callable[[Array, Mapping[str, float]], float]:
        inverse = np.linalg.pinv(self.whitening)
        restore = inverse @ (compression.vectors @ inverse).T
        rest = compression.fiducial - restore @ compression.vectors @ compression.fiducial
        return lambda compressed, values: self.model.chi2_of(restore.dot(compressed) + rest, values)

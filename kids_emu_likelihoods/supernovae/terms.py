"""The light-curve model in the form that compression needs."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array, vector
from ..cosmology.background import angular_diameter_distance
from ..cosmology.interface import Cosmology, Point
from ..support.files import fingerprint
from .model import BEST_FIT, LightCurveModel

if TYPE_CHECKING:
    from ..inference.compression.moped import Compression


class LightCurveTerms:
    """A `LightCurveModel` as a `Compressible`, which predicts its `coefficients` for zero data.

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

    def prediction(self, cosmology: Cosmology, values: Mapping[str, float]) -> Array:
        """Compute the coefficients, of shape (coefficients,)."""
        return self.terms(cosmology, values)[0] + self.offset(values)

    def terms(self, cosmology: Cosmology, values: Mapping[str, float]) -> Array:
        """Compute the coefficients for nuisance parameters of zero, of shape (1, coefficients)."""
        nothing = dict.fromkeys(self.model.given, 0.0)
        return self.model.coefficients(self._distances(cosmology, values), nothing)[None]

    def weights(self, values: Mapping[str, float]) -> Sequence[float]:
        """Give the weight of the only term, which is 1."""
        return (1,)

    def offset(self, values: Mapping[str, float]) -> Array:
        """Give the nuisance parameters' part of the coefficients, of shape (coefficients,)."""
        given = [values[name] for name in self.model.given]
        return vector(0, *given, *np.zeros(len(self.data) - 1 - len(given)))

    def chi2_at(self, point: Point) -> float:
        """Compute the full model's χ² at a point, whose values include the nuisance parameters."""
        return self.model.chi2_at(point)

    def finish(self, compression: "Compression") -> Callable[[Array, Mapping[str, float]], float]:
        """Give the function from the compressed coefficients and the nuisance parameters to χ²."""
        inverse = np.linalg.pinv(self.whitening)
        restore = inverse @ (compression.vectors @ inverse).T
        rest = compression.fiducial - restore @ compression.vectors @ compression.fiducial
        return lambda compressed, values: self.model.chi2_of(restore @ compressed + rest, values)

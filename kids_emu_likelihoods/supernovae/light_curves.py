"""A sample of SALT2 light-curve fits, whose covariance depends on α and β."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array


@dataclass(frozen=True)
class LightCurves:
    """The SALT2 fits of a sample of supernovae, with peak B magnitudes of shape (supernovae,).

    `design` has the shape (supernovae, 4), and `covariance_terms` (6, supernovae, supernovae).
    """

    name: str
    z_cmb: Array
    z_helio: Array
    magnitude: Array
    # What M, dM, α and β multiply in the model of the magnitudes: 1, the host step, −x1, c.
    design: Array
    # What 1, α², β², 2α, −2β and −2αβ multiply in the covariance.
    covariance_terms: Array

    def covariance(self, alpha: float, beta: float) -> Array:
        """Compute the magnitudes' covariance in mag², for the stretch and colour slopes α and β."""
        weights = (1, alpha**2, beta**2, 2 * alpha, -2 * beta, -2 * alpha * beta)
        return np.tensordot(weights, self.covariance_terms, axes=1)

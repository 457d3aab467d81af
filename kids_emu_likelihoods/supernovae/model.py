"""The likelihood of a light-curve sample, without a large matrix at each step.

The distance modulus is smooth in redshift, so the residuals lie in the span of a few fixed
vectors. The inverse covariance is only ever needed between those. That small matrix is
smooth in α and β, and is interpolated.
"""

import math
from collections.abc import Collection, Mapping

import numpy as np
from numpy.polynomial import chebyshev
from scipy.linalg import solve_triangular

from ..arrays import Array, vector, xp
from ..cosmology.background import angular_diameter_distance
from ..cosmology.interface import Grid, Point
from ..errors import InputError
from ..support.gaussian import cholesky
from .light_curves import LightCurves
from .tiles import Tiles

NUISANCE = ("jla_M", "jla_dM", "jla_alpha", "jla_beta")
BEST_FIT = {"jla_alpha": 0.141, "jla_beta": 3.101}
DISTANCE_NODES = 16
# The covariance changes on these scales near α = β = 0, and in proportion further out.
ALPHA_SCALE, BETA_SCALE = 0.115, 2.5
# On the last terms of the interpolation. Its error is several times smaller.
TOLERANCE = 3e-5


def _tile_coordinates(values: Mapping[str, float]) -> tuple[float, float]:
    x, y = values["jla_alpha"] / ALPHA_SCALE, values["jla_beta"] / BETA_SCALE
    return xp.arcsinh(x), xp.arcsinh(y)


class LightCurveModel:
    """The likelihood of supernova magnitudes, m = μ(z) + M + dM × host step − α x1 + β c.

    Parameters
    ----------
    sample
        The light-curve fits.
    marginalised
        The nuisance parameters that are integrated out, under flat priors.
    covariance_at
        The α and β at which the covariance is fixed. By default it follows them.
    log_det
        Whether to add ln|2πC| to χ².
    """

    def __init__(
        self,
        sample: LightCurves,
        marginalised: Collection[str] = NUISANCE[:2],
        covariance_at: tuple[float, float] | None = None,
        log_det: bool = False,
    ) -> None:
        self.sample = sample
        self.covariance_at = covariance_at
        self.log_det = log_det
        self.given = [name for name in NUISANCE if name not in marginalised]
        self._marginalised = sample.design[:, [name in marginalised for name in NUISANCE]]

        # μ − 5 log10[z (1+z_helio)] is smooth even at z = 0, so a short series gives it.
        x = np.log1p(sample.z_cmb)
        nodes = chebyshev.chebpts1(DISTANCE_NODES)
        self.z = np.expm1((nodes + 1) * x.max() / 2)
        self.grid = Grid(self.z)
        self._to_smooth = (1 + self.z) / self.z
        interpolation = chebyshev.chebvander(
            2 * x / x.max() - 1, DISTANCE_NODES - 1
        ) @ np.linalg.inv(chebyshev.chebvander(nodes, DISTANCE_NODES - 1))
        self._rough = 5 * np.log10(sample.z_cmb * (1 + sample.z_helio)) + 25
        given = sample.design[:, [name in self.given for name in NUISANCE]]
        self._vectors = np.c_[self._rough - sample.magnitude, given, 5 * interpolation]

        self._fixed = self._reduced(*covariance_at) if covariance_at else None
        self._tiles = Tiles(
            lambda x, y: self._reduced(ALPHA_SCALE * math.sinh(x), BETA_SCALE * math.sinh(y)),
            self._tolerance,
            InputError,
            home=_tile_coordinates(BEST_FIT),
        )

    def covariance(self, values: Mapping[str, float]) -> Array:
        """Compute the magnitudes' covariance in mag², at `covariance_at` or else at `values`."""
        return self.sample.covariance(
            *(self.covariance_at or (values["jla_alpha"], values["jla_beta"]))
        )

    def coefficients(self, distances: Array, values: Mapping[str, float]) -> Array:
        """Compute the coefficients of the fixed vectors that sum to the model less the data.

        They are 1, the nuisance parameters that are not marginalised, and log₁₀[D_A (1+z)/z] at the
        nodes `z`, where `distances` gives D_A in Mpc.
        """
        smooth = xp.log10(abs(distances) * self._to_smooth)  # a closed universe's may be negative
        return xp.concatenate([vector(1, *[values[name] for name in self.given]), smooth])

    def form(self, values: Mapping[str, float]) -> tuple[float, Array]:
        """Give the constant and the matrix A of χ² = constant + cᵀAc, for the coefficients c."""
        reduced = self._tiles(*_tile_coordinates(values)) if self._fixed is None else self._fixed
        return reduced[0], reduced[1:].reshape(self._vectors.shape[1], -1)

    def chi2(self, distances: Array, values: Mapping[str, float]) -> float:
        """Compute χ², from the angular diameter distances in Mpc at the nodes `z`."""
        return self.chi2_of(self.coefficients(distances, values), values)

    def chi2_of(self, coefficients: Array, values: Mapping[str, float]) -> float:
        """Compute χ² from a result of `coefficients`. `values` gives the covariance's α and β."""
        constant, matrix = self.form(values)
        return matrix @ coefficients @ coefficients + constant  # type: ignore[return-value]

    def chi2_at(self, point: Point) -> float:
        """Compute χ² at a point, whose values include the nuisance parameters."""
        return self.chi2(
            angular_diameter_distance(point.cosmology, self.grid, point.values), point.values
        )

    def prediction(self, distances: Array, values: Mapping[str, float]) -> Array:
        """Model the magnitudes, with the marginalised parameters at their best fit.

        `distances` is D_A in Mpc at the nodes `z`. The result has the shape (supernovae,).
        """
        excess = self._vectors @ self.coefficients(distances, values)
        weighted = np.linalg.solve(self.covariance(values), self._marginalised)
        best = np.linalg.solve(weighted.T @ self._marginalised, weighted.T @ excess)
        return self.sample.magnitude + excess - self._marginalised @ best

    def _reduced(self, alpha: float, beta: float) -> Array:
        """`form`, worked out in full and flattened."""
        source = f"{self.sample.name} at α = {alpha:.3g} and β = {beta:.3g}"
        factor = cholesky(self.sample.covariance(alpha, beta), source)
        vectors = np.c_[self._marginalised, self._vectors]
        whitened = solve_triangular(factor, vectors, lower=True, check_finite=False)
        root, count = np.asarray(np.linalg.qr(whitened, mode="r")), self._marginalised.shape[1]
        constant = np.log(np.diag(root)[:count] ** 2 / (2 * np.pi)).sum()
        if self.log_det:
            constant += np.log(2 * np.pi * np.diag(factor) ** 2).sum()
        return np.append(constant, root[count:, count:].T @ root[count:, count:])

    def _tolerance(self, reduced: Array) -> Array:
        scale = np.sqrt(np.diag(reduced[1:].reshape(self._vectors.shape[1], -1)))
        return TOLERANCE * np.append(len(self._vectors), np.outer(scale, scale))

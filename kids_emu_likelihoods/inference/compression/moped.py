"""MOPED (Heavens, Jimenez & Lahav 2000), and more vectors where it would lose information."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth

from ...arrays import Array
from ...cosmology.interface import Point, Values
from .problem import Compressible

# The rms change in χ² that the discarded part of the model may make.
LOSS = 0.005


@dataclass(frozen=True)
class Compression:
    """Combinations of the data that have unit variance and no correlation.

    `vectors` has the shape (coefficients, data).
    """

    vectors: Array
    data: Array  # compressed
    fiducial: Array  # the model at the fiducial point, not compressed
    # χ² of what is discarded, at the fiducial point. It puts χ² on the scale of the full one.
    constant: float

    def chi2(self, compressed: Array, values: Values | None = None) -> float:
        """Compute χ² for a `compressed` prediction, of shape (coefficients,), whatever `values`."""
        residual = self.data - compressed
        return residual @ residual + self.constant  # type: ignore[return-value]


class Compressed:
    """The likelihood that compares the full `model` with the data after `compression`."""

    def __init__(self, model: Compressible, compression: Compression) -> None:
        self.model, self.compression = model, compression
        self._finish = model.finish(compression)

    def chi2_at(self, point: Point) -> float:
        """Compute χ² at a point, whose values include the nuisance parameters."""
        compressed = self.compression.vectors @ self.model.prediction(*point)
        return self._finish(compressed, point.values)


def compress(
    model: Compressible, fiducial: Array, derivatives: Array, others: Array | None = None
) -> Compression:
    """Build MOPED's compression, which loses no information at the fiducial point.

    Parameters
    ----------
    model
        The likelihood, which gives the data and their covariance.
    fiducial
        Its prediction at that point, of shape (data,).
    derivatives
        The prediction's derivatives there, of shape (parameters, data). Each gives one vector.
    others
        Predictions from across the posterior, of shape (points, data). Vectors are added until
        nothing is lost at those either.
    """
    whiten = model.whitening.T
    residual = (model.data - fiducial) @ whiten
    basis = orth((derivatives @ whiten).T, rcond=1e-6).T
    if others is not None:
        # With the residual among the vectors, the loss is second order in what is discarded.
        basis = orth(np.vstack([basis, residual]).T, rcond=1e-9).T
        discarded = (others - fiducial) @ whiten
        discarded -= discarded @ basis.T @ basis
        left, singular, directions = np.linalg.svd(discarded, full_matrices=False)
        loss = np.cumsum((left * singular)[:, ::-1] ** 2, axis=1)[:, ::-1]
        basis = np.vstack([basis, directions[np.sqrt((loss**2).mean(axis=0)) > LOSS]])
    vectors = basis @ model.whitening
    constant = residual @ residual - np.sum((basis @ residual) ** 2)
    return Compression(vectors, vectors @ model.data, fiducial, float(constant))

"""What a surrogate can learn of a likelihood, and the way from that to χ²."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..numbers import linear, row, unflattened
from .moped import Compression
from .problem import Compressible, Finish, Values


class Target(Protocol):
    def encode(self, model: Any, cosmology: Any, values: Values) -> Array:
        """The numbers to learn at one point."""

    def decoder(self, model: Any) -> Finish:
        """The function from those numbers and the nuisance parameters to χ²."""


@dataclass(frozen=True)
class Coefficients:
    """The MOPED coefficients of each term of the model (Mootoovaloo 2021, chapter 6)."""

    compression: Compression

    def encode(self, model: Compressible, cosmology: Any, values: Values) -> Array:
        return (model.terms(cosmology, values) @ self.compression.vectors.T).ravel()

    def compressed(self, model: Compressible, learned: Array, values: Values) -> Array:
        vectors = self.compression.vectors
        weights, terms = row(*model.weights(values)), unflattened(learned, (-1, len(vectors)))
        if type(weights) is np.ndarray and weights.ndim == 1:
            compressed = linear(weights.__matmul__, terms)
        else:
            compressed = linear(lambda each: each.sum(axis=-2), weights[..., None] * terms)
        offset = model.offset(values)
        return compressed if offset is None else compressed + offset.dot(vectors.T)

    def decoder(self, model: Compressible) -> Finish:
        finish = model.finish(self.compression)
        return lambda learned, values: finish(self.compressed(model, learned, values), values)

    def widening(self, model: Compressible, learned: Array, errors: Array, values: Values) -> float:
        """The change in χ² when the independent `errors` of `learned` widen the likelihood."""
        residual = self.compression.data - self.compressed(model, learned, values)
        errors = model.weights(values) @ errors.reshape(len(errors), -1, len(residual))
        covariance = np.eye(len(residual)) + errors.T @ errors
        widened = residual @ np.linalg.solve(covariance, residual)
        return float(widened - residual @ residual + np.linalg.slogdet(covariance)[1])


@dataclass(frozen=True)
class BandPowers:
    """The bands themselves, those of lensing through the matrix logarithm (§6.2.4).

    For each band, the lensing signal of all pairs of bins is a positive-definite matrix.
    Learning its logarithm keeps it so. `scale` brings the other terms to a similar size.
    """

    scale: Array

    def encode(self, model: Any, cosmology: Any, values: Values) -> Array:
        terms = model.band_terms(cosmology, values) / self.scale
        lit = model.lensing_bands
        with np.errstate(invalid="ignore"):
            terms[0][:, lit] = _matrix_function(np.log, terms[0][:, lit])
        if not np.isfinite(terms).all():
            raise InputError(
                "This survey's lensing bands are not positive-definite matrices, so they have "
                "no logarithm. Choose `target: moped`."
            )
        return terms.ravel()

    def decoder(self, model: Any) -> Finish:
        def chi2(learned: Array, values: Values) -> float:
            terms, lit = learned.reshape(-1, *self.scale.shape).copy(), model.lensing_bands
            terms[0][:, lit] = _matrix_function(np.exp, terms[0][:, lit])
            return model.chi2_of_bands(
                np.tensordot(model.weights(values), terms, 1) * self.scale, values
            )

        return chi2


def _matrix_function(function: Callable[[Array], Array], by_pair: Array) -> Array:
    """`function` of the symmetric matrix whose upper triangle is each column of `by_pair`."""
    bins = int((2 * len(by_pair)) ** 0.5)
    i, j = np.triu_indices(bins)
    matrices = np.empty((by_pair.shape[1], bins, bins))
    matrices[:, j, i] = by_pair.T
    eigenvalues, vectors = np.linalg.eigh(matrices)
    return ((vectors * function(eigenvalues)[:, None]) @ vectors.mT)[:, i, j].T


@dataclass(frozen=True)
class LogLikelihood:
    """χ² itself (§5.5.4). Nothing stays analytic, so every nuisance parameter is an input.

    Large values are learned as logarithms, so that bad fits do not swamp the good ones.
    """

    def encode(self, model: Compressible, cosmology: Any, values: Values) -> Array:
        return np.arcsinh([model.chi2(cosmology, values) / 10])

    def decoder(self, model: Compressible) -> Finish:
        return lambda learned, values: 10 * float(np.sinh(learned[0]))

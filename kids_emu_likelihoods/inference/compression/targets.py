"""What a surrogate can learn of a likelihood, and the way from that to χ²."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ...arrays import Array, Mask, vector, xp
from ...cosmology.interface import Cosmology, Point
from ...errors import InputError
from ...lensing.survey import pair_numbers
from .moped import Compression
from .problem import Compressible, Finish, Values


class Target(Protocol):
    """The quantity that a surrogate learns of a likelihood."""

    def encode(self, model: Any, cosmology: Cosmology, values: Values) -> Array:
        """Compute the vector of numbers to learn at one point."""

    def decoder(self, model: Any) -> Finish:
        """Give the function from the learned numbers and the nuisance parameters to χ²."""


@dataclass(frozen=True)
class Coefficients:
    """The MOPED coefficients of each term of the model (Mootoovaloo 2021, chapter 6)."""

    compression: Compression

    def encode(self, model: Compressible, cosmology: Cosmology, values: Values) -> Array:
        """Compress each term of the model, to one vector of shape (terms × coefficients,)."""
        return (model.terms(cosmology, values) @ self.compression.vectors.T).ravel()

    def compressed(self, model: Compressible, learned: Array, values: Values) -> Array:
        """Sum the `learned` terms to the compressed prediction, of shape (coefficients,)."""
        vectors = self.compression.vectors
        compressed = vector(*model.weights(values)) @ learned.reshape(-1, len(vectors))
        offset = model.offset(values)
        return compressed if offset is None else compressed + vectors @ offset

    def decoder(self, model: Compressible) -> Finish:
        """Give the function from the learned coefficients and the nuisance parameters to χ²."""
        finish = model.finish(self.compression)
        return lambda learned, values: finish(self.compressed(model, learned, values), values)

    def widening(self, model: Compressible, learned: Array, errors: Array, values: Values) -> float:
        """Compute the change in −2 ln L when the regressor's errors join the covariance.

        `errors` has a row for each independent 1σ error of `learned`.
        """
        residual = self.compression.data - self.compressed(model, learned, values)
        errors = vector(*model.weights(values)) @ errors.reshape(len(errors), -1, len(residual))
        covariance = np.eye(len(residual)) + errors.T @ errors
        widened = residual @ xp.linalg.solve(covariance, residual)
        return widened - residual @ residual + xp.linalg.slogdet(covariance)[1]


@dataclass(frozen=True)
class BandPowers:
    """A shear survey's bands, with lensing through its matrix logarithm (Mootoovaloo 2021, §6.2.4).

    For each band, the lensing signal of all pairs of bins is a positive-definite matrix.
    Learning its logarithm keeps it so. `scale` brings the other terms to a similar size.
    """

    scale: Array

    def encode(self, model: Any, cosmology: Cosmology, values: Values) -> Array:
        """Compute the scaled bands of a `ShearTerms`, with shape (terms × pairs × bands,)."""
        terms = model.band_terms(cosmology, values) / self.scale
        with np.errstate(invalid="ignore"):
            terms = _of_lensing(np.log, terms, model.lensing_bands)
        if not np.isfinite(terms).all():
            raise InputError(
                "This survey's lensing bands are not positive-definite matrices, so they have "
                "no logarithm. Choose `target: moped`."
            )
        return terms.ravel()

    def decoder(self, model: Any) -> Finish:
        """Give the function from the learned bands and the nuisance parameters to χ²."""

        def chi2(learned: Array, values: Values) -> float:
            terms = _of_lensing(xp.exp, learned.reshape(-1, *self.scale.shape), model.lensing_bands)
            bands = xp.tensordot(vector(*model.weights(values)), terms, 1) * self.scale
            return model.chi2_of_bands(bands, values)

        return chi2


def _of_lensing(function: Callable[[Array], Array], terms: Array, with_signal: Mask) -> Array:
    """Apply `function` to the first term's matrix of bins, in each band that is `with_signal`."""
    bins = int((2 * terms.shape[1]) ** 0.5)
    eigenvalues, vectors = xp.linalg.eigh(terms[0][:, with_signal].T[:, pair_numbers(bins)])
    matrices = (vectors * function(eigenvalues)[:, None]) @ vectors.mT
    placed = matrices[:, *np.triu_indices(bins)].T[:, np.cumsum(with_signal) - 1]
    return xp.concatenate([xp.where(with_signal, placed, terms[0])[None], terms[1:]])


@dataclass(frozen=True)
class LogLikelihood:
    """A likelihood's χ² itself, as the quantity to learn (Mootoovaloo 2021, §5.5.4).

    Nothing stays analytic, so every nuisance parameter is an input. Large values are learned as
    logarithms, so that bad fits do not swamp the good ones.
    """

    def encode(self, model: Compressible, cosmology: Cosmology, values: Values) -> Array:
        """Compute arcsinh(χ²/10), of shape (1,)."""
        return np.arcsinh([model.chi2_at(Point(cosmology, values)) / 10])

    def decoder(self, model: Compressible) -> Finish:
        """Give the function from the learned arcsinh(χ²/10) to χ²."""
        return lambda learned, values: 10 * xp.sinh(learned[0])

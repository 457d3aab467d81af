"""Learned densities of residuals given parameters, as plain arrays.

Each takes standardised residuals of shape (rows, summaries) and parameters of shape
(rows, parameters). A stored file does not depend on the library that trained it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, xp

LN_2PI = np.log(2 * np.pi)


@dataclass(frozen=True)
class Gaussian:
    """A Gaussian density whose mean and covariance do not depend on the parameters.

    `mean` has shape (summaries,), and `whitening` is the inverse Cholesky factor of the covariance.
    """

    mean: Array
    whitening: Array

    def __call__(self, residuals: Array, params: Array) -> Array:
        """Compute ln p of each row of `residuals`, ignoring `params`."""
        unit = (residuals - self.mean) @ self.whitening.T
        return _ln_normal(unit) + np.log(np.diag(self.whitening)).sum()


@dataclass(frozen=True)
class Mixture:
    """A mixture density network: Gaussians whose weights, means and shapes follow θ."""

    weights: list[Array]  # of the hidden layer and its bias, then of the output and its bias

    def __call__(self, residuals: Array, params: Array) -> Array:
        """Compute ln p of each row of `residuals`, given that row of `params`."""
        return ln_mixture(self.weights, residuals, params)


def mixture_outputs(size: int) -> int:
    """Count the network's outputs for one Gaussian component in `size` dimensions.

    They are a logit, a mean, and the triangular factor of a precision matrix.
    """
    return 1 + size + size * (size + 1) // 2


def ln_mixture(weights: Sequence[Array], residuals: Array, params: Array) -> Array:
    """Compute ln p(r | θ) = ln Σ_k π_k(θ) N(r; μ_k(θ), Σ_k(θ)) of a mixture density network.

    Parameters
    ----------
    weights
        The matrix and bias of the hidden tanh layer, and then those of the output layer.
    residuals, params
        r and θ, of shapes (rows, summaries) and (rows, parameters). The result has shape (rows,).
    """
    size, (first, first_bias, second, second_bias) = residuals.shape[-1], weights
    outputs = xp.tanh(params @ first + first_bias) @ second + second_bias
    outputs = outputs.reshape(len(outputs), -1, mixture_outputs(size))
    logits, means, ln_diagonal, below = xp.split(outputs, [1, 1 + size, 1 + 2 * size], axis=-1)
    offsets, (rows, columns) = residuals[:, None] - means, np.tril_indices(size, -1)
    unit = offsets * xp.exp(ln_diagonal) + below * offsets[..., columns] @ np.eye(size)[rows]
    each = _ln_normal(unit) + ln_diagonal.sum(axis=-1) + logits[..., 0]
    return _ln_sum(each.T) - _ln_sum(logits[..., 0].T)


@dataclass(frozen=True)
class Flows:
    """A weighted ensemble of masked autoregressive flows, whose layers each reverse the order.

    Parameters
    ----------
    shares
        The members' weights in the ensemble, which add up to 1, of shape (members,).
    weights
        Four arrays as in `Mixture`, but masked, and with the leading axes (layers, members).
    """

    shares: Array
    weights: list[Array]

    def __call__(self, residuals: Array, params: Array) -> Array:
        """Compute ln p of each row of `residuals`, given that row of `params`."""
        size, total = residuals.shape[-1], np.log(self.shares)[:, None]
        for first, first_bias, second, second_bias in zip(*self.weights, strict=True):
            hidden = xp.tanh(residuals @ first[:, :size] + params @ first[:, size:] + first_bias)
            outputs = hidden @ second + second_bias
            shift, ln_scale = outputs[..., 0::2], outputs[..., 1::2]
            residuals = (residuals * xp.exp(ln_scale) + shift)[..., ::-1]
            total = total + ln_scale.sum(axis=-1)
        return _ln_sum(total + _ln_normal(residuals))


LearnedDensity = Gaussian | Mixture | Flows


def _ln_normal(unit: Array) -> Array:
    return -0.5 * ((unit * unit).sum(axis=-1) + unit.shape[-1] * LN_2PI)


def _ln_sum(terms: Array) -> Array:
    largest = terms.max(axis=0)
    return largest + xp.log(xp.exp(terms - largest).sum(axis=0))

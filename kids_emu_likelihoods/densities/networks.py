"""Learned densities of residuals given parameters, as plain arrays.

Both arguments are rows of standardised numbers. Evaluating them needs no JAX, so a chain
starts at once, and a stored file does not depend on the library that trained it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array

LN_2PI = np.log(2 * np.pi)


@dataclass(frozen=True)
class Gaussian:
    """The same for all parameters."""

    mean: Array
    whitening: Array

    def __call__(self, residuals: Array, params: Array) -> Array:
        unit = (residuals - self.mean) @ self.whitening.T
        return _ln_normal(unit) + np.log(np.diag(self.whitening)).sum()


@dataclass(frozen=True)
class Mixture:
    """A mixture density network: Gaussians whose weights, means and shapes follow θ."""

    weights: list[Array]  # of the hidden layer and its bias, then of the output and its bias

    def __call__(self, residuals: Array, params: Array) -> Array:
        return ln_mixture(self.weights, residuals, params)


def mixture_outputs(size: int) -> int:
    """For each component: a logit, a mean, and the triangular factor of a precision."""
    return 1 + size + size * (size + 1) // 2


def ln_mixture(weights: Any, residuals: Any, params: Any, xp: Any = np) -> Any:
    """With `xp` as jax.numpy, this is what training differentiates."""
    size, (first, first_bias, second, second_bias) = residuals.shape[-1], weights
    outputs = xp.tanh(params @ first + first_bias) @ second + second_bias
    outputs = outputs.reshape(len(outputs), -1, mixture_outputs(size))
    logits, means, ln_diagonal, below = xp.split(outputs, [1, 1 + size, 1 + 2 * size], axis=-1)
    offsets, (rows, columns) = residuals[:, None] - means, np.tril_indices(size, -1)
    unit = offsets * xp.exp(ln_diagonal) + below * offsets[..., columns] @ np.eye(size)[rows]
    each = _ln_normal(unit) + ln_diagonal.sum(axis=-1) + logits[..., 0]
    return _ln_sum(each.T, xp) - _ln_sum(logits[..., 0].T, xp)


@dataclass(frozen=True)
class Flows:
    """A weighted ensemble of masked autoregressive flows, whose layers each reverse the order."""

    shares: Array
    weights: list[Array]  # as in `Mixture`, but masked, and by layer and then member

    def __call__(self, residuals: Array, params: Array) -> Array:
        size, total = residuals.shape[-1], np.log(self.shares)[:, None]
        for first, first_bias, second, second_bias in zip(*self.weights, strict=True):
            hidden = np.tanh(residuals @ first[:, :size] + params @ first[:, size:] + first_bias)
            outputs = hidden @ second + second_bias
            shift, ln_scale = outputs[..., 0::2], outputs[..., 1::2]
            residuals = (residuals * np.exp(ln_scale) + shift)[..., ::-1]
            total = total + ln_scale.sum(axis=-1)
        return _ln_sum(total + _ln_normal(residuals))


def _ln_normal(unit: Any) -> Any:
    return -0.5 * ((unit * unit).sum(axis=-1) + unit.shape[-1] * LN_2PI)


def _ln_sum(terms: Any, xp: Any = np) -> Any:
    largest = terms.max(axis=0)
    return largest + xp.log(xp.exp(terms - largest).sum(axis=0))

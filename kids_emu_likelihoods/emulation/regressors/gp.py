"""The semi-parametric Gaussian process of Mootoovaloo (2021), chapter 7.

Each output is a polynomial trend plus a GP, with the trend's coefficients marginalised
under a flat prior. All outputs share one kernel, so one factorisation trains them all and
one row of kernel values predicts them all.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, lapack
from scipy.spatial.distance import cdist

from ...arrays import Array, xp

LN_LENGTH_LIMITS = (-2.5, 6.0)  # in standard deviations of the input
LN_NUGGET_LIMITS = (-23.0, 0.0)
# The kernel is tuned on this many outputs, so the important ones should come first.
LEADING_OUTPUTS = 20
MOST_POINTS_TUNED = 1500


class Kernel(NamedTuple):
    """A correlation as a function of the squared scaled distance s, and −2 d/ds of it."""

    value: Callable[[Array], Array]
    decline: Callable[[Array], Array]  # for training


def _matern(s: Array) -> Array:
    r = xp.sqrt(xp.maximum(s, 1e-30))  # rounding can take s below zero, where r has no slope
    return (1 + r + s * (0.4 + r / 15)) * xp.exp(-r)


def _matern_decline(s: Array) -> Array:
    r = np.sqrt(np.abs(s))
    return (0.2 + 0.2 * r + s / 15) * np.exp(-r)


def _squared_exponential(s: Array) -> Array:
    return xp.exp(-0.5 * s)


KERNELS = {
    "squared_exponential": Kernel(_squared_exponential, _squared_exponential),
    "matern": Kernel(_matern, _matern_decline),  # ν = 7/2
}


@dataclass(frozen=True)
class GaussianProcess:
    """A trained Gaussian process with a polynomial trend, and one kernel for all outputs."""

    kernel: str
    order: int  # of the trend, up to 2; -1 for a GP of zero mean
    lengths: Array
    nugget: float
    centre: Array
    inputs: Array  # of training, less `centre`
    weights: Array  # of each training point, and then of each term of the trend
    amplitudes: Array  # each output's prior variance

    @classmethod
    def fit(
        cls, x: Array, y: Array, *, kernel: str = "matern", order: int = 2
    ) -> "GaussianProcess":
        """Train a GP, with the length scales and nugget that maximise the marginal likelihood.

        Parameters
        ----------
        x, y
            The training set, of shapes (points, inputs) and (points, outputs).
        kernel
            One of `KERNELS`.
        order
            The trend's degree, up to 2, or −1 for a GP of zero mean.
        """
        from scipy.optimize import minimize

        some = np.random.default_rng(0).permutation(len(x))[:MOST_POINTS_TUNED]
        unit = ((x - x.mean(axis=0)) / x.std(axis=0))[some]
        best = minimize(
            _cost,
            np.append(np.full(x.shape[1], 0.5), -12),
            args=(unit, y[some, :LEADING_OUTPUTS], trend_terms(unit, order), KERNELS[kernel]),
            jac=True,
            method="L-BFGS-B",
            bounds=[LN_LENGTH_LIMITS] * x.shape[1] + [LN_NUGGET_LIMITS],
            options={"maxiter": 60, "ftol": 1e-5},
        ).x
        lengths, nugget = np.exp(best[:-1]) * x.std(axis=0), float(np.exp(best[-1]))
        return cls.condition(x, y, lengths, nugget, kernel=kernel, order=order)

    @classmethod
    def condition(
        cls, x: Array, y: Array, lengths: Array, nugget: float, *, kernel: str, order: int
    ) -> "GaussianProcess":
        """Train a GP as `fit` does, but with the kernel's hyperparameters given.

        `lengths` has the shape (inputs,) and the units of `x`. `nugget` is added to the diagonal of
        the correlation matrix.
        """
        centre = x.mean(axis=0)
        factor, trend = _training_matrices(x - centre, lengths, nugget, kernel, order)
        projected = cho_solve((factor, True), trend)
        coefficients = np.linalg.solve(trend.T @ projected, projected.T @ y)
        weights = cho_solve((factor, True), y - trend @ coefficients)
        amplitudes = np.abs((weights * y).sum(axis=0)) / (len(y) - trend.shape[1])
        weights = np.vstack([weights, coefficients])
        return cls(kernel, order, lengths, nugget, centre, x - centre, weights, amplitudes)

    def __call__(self, x: Array) -> Array:
        """Compute the predictive mean, of shape (..., outputs), at `x` of shape (..., inputs)."""
        return self.basis(x) @ self.weights

    def variance(self, x: Array) -> Array:
        """Compute the predictive variance at `x`, of shape (..., outputs)."""
        return self.unit_variance(x)[..., None] * self.amplitudes

    def unit_variance(self, x: Array) -> Array:
        """Compute the predictive variance over the prior's, which is the same for all outputs."""
        rotation, signs = self._uncertainty
        return xp.maximum(1 - (self.basis(x) @ rotation) ** 2 @ signs, self.nugget)

    def basis(self, x: Array) -> Array:
        """Evaluate the functions that `weights` multiply, with shape (..., len(weights)).

        They are the kernel between `x` and each training point, and then the terms of the trend.
        """
        terms = trend_terms(x - self.centre, 2)
        values = KERNELS[self.kernel].value(terms @ self._to_distances)
        return xp.concatenate([values, terms[..., : len(self.weights) - len(self.inputs)]], axis=-1)

    @cached_property
    def _to_distances(self) -> Array:
        # Squared distances are linear in 1, x and x², the terms that the trend needs anyway.
        scaled = self.inputs / self.lengths
        to_distances = [
            (scaled**2).sum(axis=1),
            (-2 * scaled / self.lengths).T,
            np.outer(self.lengths**-2, np.ones(len(scaled))),
        ]
        return np.vstack(to_distances)

    @cached_property
    def _uncertainty(self) -> tuple[Array, Array]:
        """From the basis to what the training explains (+) and the trend leaves open (−)."""
        factor, trend = _training_matrices(
            self.inputs, self.lengths, self.nugget, self.kernel, self.order
        )
        whiten = lapack.dtrtri(factor, lower=True)[0]
        orthogonal, root = np.linalg.qr(whiten @ trend)
        empty = np.zeros(trend.T.shape)
        rotation = np.block([[whiten.T, -whiten.T @ orthogonal], [empty, np.linalg.inv(root)]])
        return rotation, np.repeat([1.0, -1.0], trend.shape)


def trend_terms(x: Array, order: int) -> Array:
    """Join 1, x and x², up to the degree `order`, along the last axis of `x`."""
    terms = [x[..., :0], np.ones((*x.shape[:-1], 1)), x, x * x]
    return xp.concatenate(terms[: order + 2], axis=-1)


def _training_matrices(
    x: Array, lengths: Array, nugget: float, kernel: str, order: int
) -> tuple[Array, Array]:
    correlation = KERNELS[kernel].value(cdist(x / lengths, x / lengths, "sqeuclidean"))
    return _factor(correlation, nugget), trend_terms(x, order)


def _factor(correlation: Array, nugget: float) -> Array:
    factor, failed = lapack.dpotrf(correlation + nugget * np.eye(len(correlation)), lower=True)
    if failed:
        raise np.linalg.LinAlgError("The kernel matrix is singular")
    return factor


def _cost(ln_hyper: Array, x: Array, y: Array, trend: Array, kernel: Kernel) -> tuple[float, Array]:
    """−2 ln(marginal likelihood) for each datum, and its gradient.

    Each output's amplitude is at its own maximum, which is known in closed form.
    """
    scaled, nugget = x * np.exp(-ln_hyper[:-1]), np.exp(ln_hyper[-1])
    s = cdist(scaled, scaled, "sqeuclidean")
    factor = _factor(kernel.value(s), nugget)
    precision = lapack.dpotri(factor, lower=True)[0]
    precision += np.tril(precision, -1).T
    projected = precision @ trend
    information = trend.T @ projected
    precision -= projected @ np.linalg.solve(information, projected.T)

    freedom = len(y) - trend.shape[1]
    weights = precision @ y
    misfit = np.maximum((weights * y).sum(axis=0), 1e-20 * (y * y).sum(axis=0) + 1e-300)
    ln_determinant = 2 * np.log(np.diag(factor)).sum() + np.linalg.slogdet(information)[1]

    # The derivative of the cost with respect to the kernel matrix.
    slope = precision - (freedom / y.shape[1] * weights / misfit) @ weights.T
    by_nugget = nugget * np.trace(slope)
    slope *= kernel.decline(s)
    by_lengths = 2 * (slope.sum(axis=0) @ scaled**2 - (scaled * (slope @ scaled)).sum(axis=0))
    cost = freedom * np.log(misfit).mean() + ln_determinant
    return cost / len(y), np.append(by_lengths, by_nugget) / len(y)

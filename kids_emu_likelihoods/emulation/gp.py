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

from ..arrays import Array

LN_LENGTH_LIMITS = (-2.5, 6.0)  # in standard deviations of the input
LN_NUGGET_LIMITS = (-23.0, 0.0)
# The kernel is tuned on this many outputs, so the important ones should come first.
LEADING_OUTPUTS = 20


class Kernel(NamedTuple):
    """A correlation as a function of the squared scaled distance s, and −2 d/ds of it."""

    value: Callable[[Array], Array]
    decline: Callable[[Array], Array]


def _matern(s: Array) -> Array:
    r = np.sqrt(np.abs(s))
    value = r * (1 / 15)
    value += 0.4
    value *= s
    value += r
    value += 1
    value /= np.exp(r)
    return value


def _matern_decline(s: Array) -> Array:
    r = np.sqrt(np.abs(s))
    return (0.2 + 0.2 * r + s / 15) * np.exp(-r)


def _squared_exponential(s: Array) -> Array:
    return np.exp(-0.5 * s)


KERNELS = {
    "squared_exponential": Kernel(_squared_exponential, _squared_exponential),
    "matern": Kernel(_matern, _matern_decline),  # ν = 7/2
}


@dataclass(frozen=True)
class GaussianProcess:
    """A trained GP. Inputs beyond those that `lengths` covers enter only the trend."""

    kernel: str
    order: int  # of the trend; -1 for a GP of zero mean
    centre: Array
    lengths: Array
    nugget: float
    inputs: Array  # of training, less `centre`
    weights: Array  # of each training point, and then of each term of the trend

    @classmethod
    def fit(
        cls, x: Array, y: Array, *, kernel: str = "matern", order: int = 2, covariates: int = 0
    ) -> "GaussianProcess":
        """Train on rows of `x` and `y`, maximising the marginal likelihood."""
        from scipy.optimize import minimize

        dimensions = x.shape[1] - covariates
        scale = x[:, :dimensions].std(axis=0)
        unit = (x[:, :dimensions] - x[:, :dimensions].mean(axis=0)) / scale
        trend = _trend(x - x.mean(axis=0), dimensions, order)
        best = minimize(
            _cost,
            np.append(np.full(dimensions, 0.5), -12),
            args=(unit, y[:, :LEADING_OUTPUTS], trend, KERNELS[kernel]),
            jac=True,
            method="L-BFGS-B",
            bounds=[LN_LENGTH_LIMITS] * dimensions + [LN_NUGGET_LIMITS],
            options={"maxiter": 60, "ftol": 1e-5},
        ).x
        lengths, nugget = np.exp(best[:-1]) * scale, float(np.exp(best[-1]))
        return cls.condition(x, y, lengths, nugget, kernel=kernel, order=order)

    @classmethod
    def condition(
        cls, x: Array, y: Array, lengths: Array, nugget: float, *, kernel: str, order: int
    ) -> "GaussianProcess":
        """Train with the kernel's hyperparameters given."""
        centre = x.mean(axis=0)
        scaled = (x - centre)[:, : len(lengths)] / lengths
        factor = _factor(KERNELS[kernel].value(cdist(scaled, scaled, "sqeuclidean")), nugget)
        trend = _trend(x - centre, len(lengths), order)
        projected = cho_solve((factor, True), trend)
        coefficients = np.linalg.solve(trend.T @ projected, projected.T @ y)
        weights = np.vstack([cho_solve((factor, True), y - trend @ coefficients), coefficients])
        return cls(kernel, order, centre, lengths, nugget, x - centre, weights)

    def __call__(self, x: Array) -> Array:
        """The predictive mean, for one point or for each row of `x`."""
        return self._basis(x).dot(self.weights)

    def _basis(self, x: Array) -> Array:
        """The kernel's value at each training point, and then the terms of the trend."""
        columns, squares, to_distances, trend_terms = self._plan
        terms = (x - self.centre).take(columns, axis=-1)
        terms[..., 0] = 1
        terms[..., squares] **= 2
        s = terms[..., : len(to_distances)].dot(to_distances)
        return np.concatenate((KERNELS[self.kernel].value(s), terms[..., trend_terms]), axis=-1)

    @cached_property
    def _plan(self) -> tuple[np.ndarray, slice, Array, slice | np.ndarray]:
        # Squared distances are linear in 1, x and x², the terms that the trend needs anyway.
        dimensions = len(self.lengths)
        columns, powers = _terms(len(self.centre), dimensions)
        scaled = self.inputs[:, :dimensions] / self.lengths
        to_distances = np.vstack(
            [
                (scaled**2).sum(axis=1),
                (-2 * scaled / self.lengths).T,
                np.outer(self.lengths**-2, np.ones(len(scaled))),
            ]
        )
        in_trend = powers <= self.order
        squares = slice(1 + dimensions, 1 + 2 * dimensions)
        return columns, squares, to_distances, slice(None) if in_trend.all() else in_trend


def _terms(inputs: int, dimensions: int) -> tuple[np.ndarray, Array]:
    """The column and power of 1, each x, each x², and each covariate."""
    varying, covariates = np.arange(dimensions), np.arange(dimensions, inputs)
    powers = np.repeat([0.0, 1, 2, 1], [1, dimensions, dimensions, len(covariates)])
    return np.concatenate([[0], varying, varying, covariates]), powers


def _trend(x: Array, dimensions: int, order: int) -> Array:
    columns, powers = _terms(x.shape[1], dimensions)
    return (x[:, columns] ** powers)[:, powers <= order]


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

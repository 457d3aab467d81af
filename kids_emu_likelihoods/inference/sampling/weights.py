"""Importance weights: how many samples they are worth, tempering by them, and thinning them."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from ...arrays import Array
from ...support.estimates import Estimate
from .points import tempered

# Above this index of their Pareto tail, weights give no reliable mean (Vehtari et al. 2024).
LARGEST_TAIL_INDEX = 0.7


def ln_sum(ln_terms: Array) -> Array:
    """Sum finite terms over the first axis, in logarithms. SciPy's takes five times as long."""
    peak = ln_terms.max(axis=0)
    return peak + np.log(np.exp(ln_terms - peak).sum(axis=0))


def effective_size(ln_weights: Array) -> float:
    """Compute (Σw)² / Σw², the number of equally weighted samples that these are worth."""
    if np.isneginf(ln_weights).all():
        return 0.0
    weights = softmax(ln_weights)
    return float(1 / (weights @ weights))


def fewest_effective(ln_weights: Array, values: Array) -> float:
    """Count the independent samples that would fix the mean of each column of `values` as well.

    It is the least over the columns, and no more than `effective_size`.
    """
    weights, values = softmax(ln_weights), varying(values)
    squares = (values - weights @ values) ** 2
    with np.errstate(invalid="ignore"):  # where one point has all the weight
        counts = np.nan_to_num((weights @ squares) / (weights**2 @ squares))
    return float(counts.min(initial=effective_size(ln_weights)))


def varying(values: Array) -> Array:
    """Keep the columns of `values` that are finite and vary by more than rounding, scaled to 1."""
    values = values[:, np.isfinite(values).all(axis=0)]
    sizes = np.abs(values).max(axis=0)
    return (values / np.where(sizes, sizes, 1))[:, np.ptp(values, axis=0) > 1e-10 * sizes]


def tail_index(ln_weights: Array) -> float:
    """Fit the Pareto index k̂ of the largest weights. They have moments up to the order 1/k̂."""
    from arviz_stats.base import array_stats

    weights = softmax(ln_weights)
    # Weights this even have no tail, and a fit would be one to their rounding.
    if weights.max() < 5 * (weights @ weights):
        return 0.0
    with np.errstate(all="ignore"):
        return float(array_stats.psislw(-np.log(weights[weights > 0]))[1])


def ln_mean(ln_weights: Array, count: int) -> Estimate:
    """Estimate the log of the mean weight, which is the evidence, over `count` draws."""
    variance = max(1 / effective_size(ln_weights) - 1 / count, 0)
    return Estimate(float(ln_sum(ln_weights) - np.log(count)), variance**0.5)


def next_beta(ln_weights: Array, ln_likelihood: Array, beta: float, enough: float) -> float:
    """Raise the likelihood's power from `beta` towards 1, for as long as `enough` points count.

    `ln_weights` are those of the points at the power `beta`.
    """

    def surplus(ln_step: float) -> float:
        return effective_size(ln_weights + tempered(ln_likelihood, np.exp(ln_step))) - enough

    if beta == 1 or surplus(-700) <= 0:
        return beta
    whole = np.log(1 - beta)
    return 1.0 if surplus(whole) >= 0 else beta + np.exp(brentq(surplus, -700, whole, xtol=1e-2))


def resampled(weights: Array, count: int, random: np.random.Generator) -> np.ndarray:
    """Choose `count` rows, evenly spaced in the cumulative weight, which adds the least noise."""
    total = weights.cumsum()
    return total.searchsorted((np.arange(count) + random.uniform()) / count * total[-1])


def thinned(ln_weights: Array, level: float, uniforms: Array) -> Array:
    """Drop light points at random, and raise the others' weights to make up for them.

    The lightest that is left has `level` times the typical weight, Σw² / Σw. Each point has one
    of `uniforms`, from 0 to 1, and a dropped one gets −∞.
    """
    floor = np.log(level) + ln_sum(2 * ln_weights) - ln_sum(ln_weights)
    return np.where(np.log(uniforms) < ln_weights - floor, np.maximum(ln_weights, floor), -np.inf)

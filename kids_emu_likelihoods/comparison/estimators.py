"""How two posteriors differ, from samples. Each figure comes with its Monte Carlo error."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax, xlogy
from scipy.stats import multivariate_normal

from ..arrays import Array
from ..support.estimates import Estimate, bridge

RESAMPLES = 300


class Sample(NamedTuple):
    """A chain: a row for each point, and each parameter's number of independent samples."""

    points: Array
    weights: Array
    effective: Array


class Difference(NamedTuple):
    """An emulator's posterior against the reference, for each parameter."""

    shift: Estimate  # of the mean, in the reference's standard deviations
    width_ratio: Estimate

    @property
    def gelman_rubin(self) -> Array:
        """The Gelman–Rubin R of each parameter, with the two posteriors taken as long chains."""
        return np.sqrt(1 + self.shift.value**2 / (1 + self.width_ratio.value**2))


class Overlap(NamedTuple):
    """How close two posteriors are, from the ratio of their densities at samples of one."""

    chi2_spread: Estimate  # the standard deviation of Δχ²
    effective_fraction: Estimate
    kl_divergence: Estimate  # of the other from the sampled one, in nats
    ln_evidence_ratio: Estimate  # the other's over the sampled one's


def overlap(ln_ratio: Array, effective: float = np.inf) -> Overlap:
    """Estimate how close another posterior is to a sampled one, by importance sampling.

    Parameters
    ----------
    ln_ratio
        ln(other / sampled) at equally weighted samples, of shape (samples,).
    effective
        The chain's number of independent samples. Fewer than `samples` widen the errors.
    """

    def figures(rows: np.ndarray) -> Array:
        values, shares = ln_ratio[rows], softmax(ln_ratio[rows])
        return np.array(
            [
                2 * values.std(),
                1 / (len(rows) * shares @ shares),
                xlogy(shares, len(rows) * shares).sum(),
                logsumexp(values, b=1 / len(rows)),
            ]
        )

    return Overlap(*map(Estimate, *_bootstrap(figures, len(ln_ratio), effective)))


def reweighted(
    emulated: Array, exact: Array, ln_ratio: Array, effective: float = np.inf
) -> Difference:
    """Estimate each parameter's shift and width ratio, by reweighting the emulator's samples.

    Both posteriors are read off the same samples, so most of the sampling noise cancels.

    Parameters
    ----------
    emulated, exact
        The parameters at each sample on the emulator and on the reference, of shape (samples,
        parameters). Only derived parameters differ.
    ln_ratio
        ln(reference posterior / emulator's), of shape (samples,).
    effective
        The chain's number of independent samples.
    """

    def figures(rows: np.ndarray) -> Array:
        mean, width = _moments(exact[rows], softmax(ln_ratio[rows]))
        return np.array([emulated[rows].mean(axis=0) - mean, emulated[rows].std(axis=0)]) / width

    with np.errstate(divide="ignore", invalid="ignore"):  # where one sample has all the weight
        return Difference(*map(Estimate, *_bootstrap(figures, len(ln_ratio), effective)))


def between(emulated: Sample, exact: Sample) -> Difference:
    """Estimate each parameter's shift and width ratio from two independent chains."""
    (mean, width), (exact_mean, exact_width) = (_moments(*s[:2]) for s in (emulated, exact))
    ratio = width / exact_width
    shift_error = np.sqrt(ratio**2 / emulated.effective + 1 / exact.effective)
    ratio_error = ratio * np.hypot(_width_error(emulated), _width_error(exact))
    return Difference(
        Estimate((mean - exact_mean) / exact_width, shift_error), Estimate(ratio, ratio_error)
    )


def ln_evidence(
    points: Array, ln_density: Callable[[Array], float], effective: float = np.inf
) -> Estimate:
    """Estimate the log evidence, ln ∫ exp(ln_density), from samples of that density.

    This is bridge sampling, between the second half of the samples and a Gaussian fitted to the
    first.

    Parameters
    ----------
    points
        Equally weighted samples in the chain's order, of shape (samples, parameters).
    ln_density
        ln(prior × likelihood) at one point.
    effective
        The chain's number of independent samples.
    """
    fitted, points = np.array_split(points, 2)
    centre, scale = fitted.mean(axis=0), fitted.std(axis=0)
    gaussian = multivariate_normal(cov=np.cov((fitted - centre) / scale, rowvar=False), seed=0)
    draws = centre + scale * gaussian.rvs(len(points)).reshape(points.shape)
    at_points, at_draws = (
        list(map(ln_density, x)) - gaussian.logpdf((x - centre) / scale) + np.log(scale).sum()
        for x in (points, draws)
    )

    return bridge(at_points, at_draws, effective / 2)


def _moments(points: Array, weights: Array) -> tuple[Array, Array]:
    mean = np.average(points, axis=0, weights=weights)
    return mean, np.sqrt(np.average((points - mean) ** 2, axis=0, weights=weights))


def _width_error(sample: Sample) -> Array:
    mean, width = _moments(sample.points, sample.weights)
    kurtosis = np.average(((sample.points - mean) / width) ** 4, axis=0, weights=sample.weights)
    return np.sqrt((kurtosis - 1) / (4 * sample.effective))


def _bootstrap(figures: Callable[[np.ndarray], Array], size: int, effective: float) -> Estimate:
    resampled = [*map(figures, np.random.default_rng(0).integers(size, size=(RESAMPLES, size)))]
    correlation = max(size / effective, 1) ** 0.5
    return Estimate(figures(np.arange(size)), np.std(resampled, axis=0) * correlation)

"""A figure with its Monte Carlo error, and the evidence by bridge sampling."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from ..arrays import Array


class Estimate(NamedTuple):
    """A figure, or one for each parameter, and its Monte Carlo error."""

    value: Any
    error: Any


def bridge(at_samples: Array, at_draws: Array, effective: float = np.inf) -> Estimate:
    """Estimate ln ∫p by bridge sampling (Meng & Wong 1996), which hard edges do not bias.

    Parameters
    ----------
    at_samples, at_draws
        ln(p / q) at equally weighted samples of p, and at independent draws of a normalised q.
    effective
        The number of independent samples among the first.
    """
    counts = np.array([len(at_draws), min(len(at_samples), effective)])
    odds = np.log(counts[1] / counts[0])

    def terms(ln_z: float) -> tuple[Array, Array]:
        return expit(at_draws - ln_z + odds), expit(ln_z - at_samples - odds)

    def balance(ln_z: float) -> float:
        return counts * [1, -1] @ [one.mean() for one in terms(ln_z)]

    ln_z = brentq(balance, *np.median(at_samples) + np.array([-300, 300]))
    variance = sum(t.var() / t.mean() ** 2 / n for t, n in zip(terms(ln_z), counts, strict=True))
    return Estimate(ln_z, float(variance**0.5))

"""What the methods of sampling work on, and what they give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ...support.estimates import Estimate


@dataclass(frozen=True)
class Points:
    """Evaluated points, a row for each.

    Attributes
    ----------
    units
        The unit coordinates, of shape (points, sampled parameters).
    ln_likelihood
        All of ln(posterior) but the parameters' own priors, so with any external ones.
    values
        The sampled and then the derived parameters.
    terms
        The log of each prior and then of each likelihood, in Cobaya's order.
    """

    units: Array
    ln_likelihood: Array
    values: Array
    terms: Array

    def __len__(self) -> int:
        return len(self.units)

    def __getitem__(self, rows: Any) -> "Points":
        return Points(*(part[rows] for part in vars(self).values()))

    @staticmethod
    def joined(parts: Sequence["Points"]) -> "Points":
        """Put several sets of points into one."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Points(*map(np.concatenate, columns))

    def ln_posterior(self, beta: float = 1) -> Array:
        """Give ln(prior × likelihood^β), as a density in unit coordinates."""
        ln_prior = -0.5 * (self.units**2 + np.log(2 * np.pi)).sum(axis=1)
        return ln_prior + tempered(self.ln_likelihood, beta)


def tempered(ln_likelihood: Array, beta: float) -> Array:
    """Raise a likelihood to the power `beta`. Where it is zero, it stays so."""
    return ln_likelihood * max(beta, 1e-300)


class Problem(Protocol):
    """A posterior in unit coordinates, with `size` parameters."""

    size: int

    def evaluate(self, units: Array) -> Points:
        """Evaluate the points `units`, of shape (points, size)."""

    def transitions(self, states: Array) -> Array:
        """Apply `nuts.transition` to each row of `states`."""

    def report(self, stage: str, share: float = 0) -> None:
        """Show what is being done, and the share of the effective samples that is there."""


class Population(NamedTuple):
    """Weighted points of prior × likelihood^β. The `weights` sum to 1."""

    points: Points
    weights: Array
    beta: float


class Samples(NamedTuple):
    """Independent, weighted samples of a posterior, in a random order.

    Attributes
    ----------
    weights
        They have a mean of 1.
    effective
        The fewest effective samples that any parameter has.
    ln_evidence
        The log of the likelihood's mean over the parameters' own priors.
    method, diagnostics
        How they were drawn, and the figures by which they passed.
    """

    points: Points
    weights: Array
    effective: float
    ln_evidence: Estimate
    method: str
    diagnostics: dict[str, float]


class NotSampled(InputError):
    """A method's diagnostics have failed. `reached` is where another one could take over."""

    def __init__(self, reason: str, reached: Population | None = None) -> None:
        super().__init__(reason)
        self.reached = reached

"""A committee of GPs, for training sets too large for one (Mootoovaloo 2021, §4.5)."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, xp
from .gp import GaussianProcess, trend_terms

# The most certain expert alone; their product; or the Bayesian committee machine.
RULES = ("single_expert", "product_of_experts", "bcm")
POINTS_PER_EXPERT = 400


@dataclass(frozen=True)
class Committee:
    """Zero-mean GPs, each an expert on a cluster of points, about one shared trend and kernel."""

    rule: str
    centre: Array
    trend: Array  # the coefficients of 1, x and x²
    experts: list[GaussianProcess]

    @classmethod
    def fit(cls, x: Array, y: Array, *, rule: str) -> "Committee":
        """Train a committee on `x` of shape (points, inputs) and `y` of shape (points, outputs).

        `rule` is the one of `RULES` by which the experts' predictions are combined.
        """
        from sklearn.cluster import KMeans

        some = np.random.default_rng(0).permutation(len(x))[:POINTS_PER_EXPERT]
        pilot = GaussianProcess.fit(x[some], y[some])
        trend = pilot.weights[len(some) :]
        residuals = y - trend_terms(x - pilot.centre, 2) @ trend
        clusters = KMeans(-(-len(x) // POINTS_PER_EXPERT), n_init=3, random_state=0)
        labels = clusters.fit_predict(x / pilot.lengths)
        experts = [
            GaussianProcess.condition(
                x[own], residuals[own], pilot.lengths, pilot.nugget, kernel=pilot.kernel, order=-1
            )
            for own in labels == np.unique(labels)[:, None]
        ]
        return cls(rule, pilot.centre, trend, experts)

    def __call__(self, x: Array) -> Array:
        """Predict the outputs, of shape (..., outputs), at `x` of shape (..., inputs)."""
        votes, precision = self._votes(x)
        combined = sum(vote * expert(x) for vote, expert in zip(votes, self.experts, strict=True))
        return trend_terms(x - self.centre, 2) @ self.trend + combined / precision

    def variance(self, x: Array) -> Array:
        """Compute the predictive variance at `x`, of shape (..., outputs)."""
        return np.mean([expert.amplitudes for expert in self.experts], axis=0) / self._votes(x)[1]

    def _votes(self, x: Array) -> tuple[Array, Array]:
        """Each expert's precision and the committee's, in units of the prior's."""
        votes = 1 / xp.stack([expert.unit_variance(x) for expert in self.experts])[..., None]
        if self.rule == "single_expert":
            votes = votes * (votes == votes.max(axis=0))
        # The product counts the prior once for each expert, and the BCM corrects that.
        return votes, votes.sum(axis=0) - (len(votes) - 1) * (self.rule == "bcm")

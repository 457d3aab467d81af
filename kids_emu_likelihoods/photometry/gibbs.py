"""The Dirichlet–Gibbs sampler of a population's share f in each cell.

It draws each galaxy's cell given f, and then f given the cells. That alone creeps along the
wiggles of f that the likelihoods cannot resolve, in steps of one over the root of a cell's
count. So each sweep also takes long Metropolis steps along those, with the cells summed out.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import eigh

from ..arrays import Array

WIGGLES_PER_SWEEP = 24
MOST_WIGGLES = 200
# A pattern needs long steps if the likelihoods hold less than this share of the information
# on it that exact redshifts would.
UNRESOLVED = 0.1


class Sampler:
    """`likelihood` is sparse, by galaxy and cell. `alpha` is the Dirichlet prior's, by cell."""

    def __init__(self, likelihood: Any, alpha: Any, random: np.random.Generator) -> None:
        self.likelihood, self.alpha, self.random = likelihood, alpha, random
        self.shares = np.full(likelihood.shape[1], 1 / likelihood.shape[1])
        self._wiggles: list[tuple[Array, Array]] = []

    def sweep(self) -> np.ndarray:
        """Move on, and return each galaxy's cell."""
        self._wiggle()
        rows = self.likelihood
        total = np.cumsum(rows.data * self.shares.take(rows.indices))
        ends = total.take(rows.indptr[1:] - 1)
        drawn = ends - self.random.random(len(ends)) * np.diff(ends, prepend=0)
        cells = rows.indices.take(total.searchsorted(drawn).clip(rows.indptr[:-1]))
        counts = np.bincount(cells, minlength=len(self.shares))
        self.shares = np.maximum(self.random.dirichlet(counts + self.alpha), 1e-300)
        return cells

    def tune(self, shares: Array) -> None:
        """Find the unresolved patterns near `shares`, and what each does to each galaxy."""
        galaxies = self.likelihood.shape[0]
        self._wiggles = [
            (pattern, self.likelihood @ pattern) for pattern in self._patterns(shares, galaxies)
        ]

    def _patterns(self, shares: Array, galaxies: int) -> Iterator[Array]:
        # In units of each cell's Poisson error, exact redshifts would give unit information.
        unit = np.sqrt(shares / galaxies)
        scaled = sparse.diags_array(1 / (self.likelihood @ shares)) @ self.likelihood
        information = (scaled.T @ scaled).toarray() * np.outer(unit, unit)
        # No share can go below zero, which bounds a step as information would.
        information += np.diag(4 / (galaxies * shares))
        values, vectors = eigh(information, subset_by_index=(0, min(MOST_WIGGLES, len(unit)) - 1))
        for value, vector in zip(values, vectors.T, strict=True):
            if value < UNRESOLVED:
                pattern = 2 * unit * vector / np.sqrt(value)
                yield pattern - shares * pattern.sum()

    def _wiggle(self) -> None:
        if not self._wiggles:
            return
        evidence = self.likelihood @ self.shares
        current = self._ln_posterior(self.shares, evidence)
        for index in self.random.integers(len(self._wiggles), size=WIGGLES_PER_SWEEP):
            (pattern, effect), step = self._wiggles[index], self.random.standard_normal()
            if (shares := self.shares + step * pattern).min() <= 0:
                continue
            proposed = self._ln_posterior(shares, moved := evidence + step * effect)
            if proposed - current > -self.random.exponential():
                self.shares, evidence, current = shares, moved, proposed

    def _ln_posterior(self, shares: Array, evidence: Array) -> float:
        return float(np.log(evidence).sum() + ((self.alpha - 1) * np.log(shares)).sum())

"""The Dirichlet–Gibbs sampler of a population's fraction f in each cell.

It draws each galaxy's cell given f, and then f given the cells. That alone mixes slowly along
the modes of f that the likelihoods cannot resolve, in steps of one over the root of a cell's
count. So each sweep also takes long Metropolis steps along those, with the cells summed out.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.linalg import eigh

from ..arrays import Array

METROPOLIS_STEPS = 24  # in each sweep
MOST_MODES = 200
# A mode needs long steps if the likelihoods hold less than this share of the information
# on it that exact redshifts would.
UNRESOLVED = 0.1


class Sampler:
    """A Gibbs sampler of the fraction f of a galaxy population that lies in each cell of a grid.

    The posterior is p(f) ∝ Π_c f_c^(α_c − 1) × Π_g Σ_c L_gc f_c. The current f is `shares`.

    Parameters
    ----------
    likelihood
        L, of shape (galaxies, cells).
    alpha
        The concentration α of the Dirichlet prior: one number, or one for each cell.
    """

    def __init__(
        self, likelihood: sparse.csr_array, alpha: Array | float, random: np.random.Generator
    ) -> None:
        self.likelihood, self.alpha, self.random = likelihood, alpha, random
        self.shares = np.full(likelihood.shape[1], 1 / likelihood.shape[1])
        self._modes: list[tuple[Array, Array]] = []

    def sweep(self) -> np.ndarray:
        """Advance the chain by one step, and return each galaxy's cell, with shape (galaxies,)."""
        self._step_along_modes()
        rows = self.likelihood
        total = np.cumsum(rows.data * self.shares.take(rows.indices))
        ends = total.take(rows.indptr[1:] - 1)
        drawn = ends - self.random.random(len(ends)) * np.diff(ends, prepend=0)
        cells = rows.indices.take(total.searchsorted(drawn).clip(rows.indptr[:-1]))
        counts = np.bincount(cells, minlength=len(self.shares))
        self.shares = np.maximum(self.random.dirichlet(counts + self.alpha), 1e-300)
        return cells

    def tune(self, shares: Array) -> None:
        """Find the unresolved modes of f, along which later sweeps take Metropolis steps.

        They are eigenvectors of the Fisher matrix at `shares`, an estimate of f of shape (cells,).
        """
        galaxies = self.likelihood.shape[0]
        self._modes = [
            (mode, self.likelihood @ mode) for mode in self._unresolved_modes(shares, galaxies)
        ]

    def _unresolved_modes(self, shares: Array, galaxies: int) -> Iterator[Array]:
        # In units of each cell's Poisson error, exact redshifts would give unit information.
        unit = np.sqrt(shares / galaxies)
        scaled = sparse.diags_array(1 / (self.likelihood @ shares)) @ self.likelihood
        information = (scaled.T @ scaled).toarray() * np.outer(unit, unit)
        # No share can go below zero, which bounds a step as information would.
        information += np.diag(4 / (galaxies * shares))
        values, vectors = eigh(information, subset_by_index=(0, min(MOST_MODES, len(unit)) - 1))
        for value, vector in zip(values, vectors.T, strict=True):
            if value < UNRESOLVED:
                mode = 2 * unit * vector / np.sqrt(value)
                yield mode - shares * mode.sum()

    def _step_along_modes(self) -> None:
        if not self._modes:
            return
        evidence = self.likelihood @ self.shares
        current = self._ln_posterior(self.shares, evidence)
        for index in self.random.integers(len(self._modes), size=METROPOLIS_STEPS):
            (mode, effect), step = self._modes[index], self.random.standard_normal()
            if (shares := self.shares + step * mode).min() <= 0:
                continue
            proposed = self._ln_posterior(shares, moved := evidence + step * effect)
            if proposed - current > -self.random.exponential():
                self.shares, evidence, current = shares, moved, proposed

    def _ln_posterior(self, shares: Array, evidence: Array) -> float:
        return float(np.log(evidence).sum() + ((self.alpha - 1) * np.log(shares)).sum())

"""Sampling by gradient moves: sequential Monte Carlo down to the posterior, and then chains.

A population of particles follows prior × likelihood^β up to β = 1, so that each mode keeps some.
Chains start from those. Beside each NUTS transition they try jumps to draws of a mixture, which
carry them between modes. The same draws give the evidence, by bridge sampling.
"""

import numpy as np
from scipy.special import softmax

from ...arrays import Array
from ...support.estimates import bridge
from . import importance, weights
from .mixture import Mixture
from .nuts import Mover, Moves
from .points import NotSampled, Points, Population, Problem, Samples, tempered

CHAINS = 8
JUMPS = 4  # that each chain tries after each transition
BLOCK = 50  # transitions of each chain, between two looks at the diagnostics
AIMS = (0.9, 0.97, 0.995)  # acceptance rates, each tried if the one before diverges
LARGEST_R_HAT = 1.01
MOST_DIVERGENT = 1e-3  # share of the transitions
LONGEST_CORRELATION = 200  # transitions for one effective sample
MOST_STAGES = 500
FEWEST_IN_CLUSTER = 0.04  # share of the particles
NEGLIGIBLE = 1e-4  # weight of a particle at β = 1, from which no chain need start


def sample(
    problem: Problem, start: Population, effective: int, random: np.random.Generator
) -> Samples:
    """Draw `effective` samples of each parameter, or raise `NotSampled` if the chains fail.

    `start` is a weighted sample at any β, such as one of the prior.
    """
    rows, ln_weights = _stratified(start.points.units, start.weights, _particles(problem), random)
    mover = Mover(problem, start.points.units[rows], random)
    visited = _temper(mover, start.points.units[rows], ln_weights, start.beta)
    for mover.aim in AIMS:
        visited = _warm_up(mover, visited)
        samples, divergent = _run(mover, visited, effective)
        if samples:
            return samples
    raise NotSampled(
        f"{divergent:.1%} of NUTS's transitions diverge, even with short steps, so a narrow part "
        "of the posterior would be missing. Sample other parameters, in which it has no funnel "
        "or sharp ridge."
    )


def _particles(problem: Problem) -> int:
    return max(160, 4 * problem.size)


def _stratified(
    units: Array, shares: Array, count: int, random: np.random.Generator
) -> tuple[np.ndarray, Array]:
    """Resample `count` rows so that a light cluster keeps some, and give their log weights.

    A narrow mode holds little of the mass until β is nearly 1, and would be lost by chance.
    """
    from sklearn.cluster import KMeans

    live = np.flatnonzero(shares > 1e-12)
    scaled = units[live] / units[live].std(axis=0)
    cluster = KMeans(CHAINS, random_state=random.integers(2**31)).fit_predict(
        scaled, sample_weight=shares[live] ** 0.5
    )
    boost = np.maximum(1, FEWEST_IN_CLUSTER / np.bincount(cluster, shares[live]))[cluster]
    order = cluster.argsort()
    chosen = order[weights.resampled((shares[live] * boost)[order], count, random)]
    return live[chosen], -np.log(boost[chosen])


def _temper(mover: Mover, units: Array, ln_weights: Array, beta: float) -> Points:
    """Move weighted particles from `beta` to 1. Give the points that they visit there."""
    visited = []
    for _ in range(MOST_STAGES):
        mover.problem.report(f"exploring by NUTS, β = {beta:.2g}")
        moves = mover(units, beta)
        mover.tune_step(moves)
        higher = weights.next_beta(
            ln_weights, moves.ln_likelihood, beta, weights.effective_size(ln_weights) / 2
        )
        rise, units = higher - beta, moves.units
        # The gradient at the higher β, to which the prior adds −units at any.
        gradients = (moves.gradients + units) * (higher / max(beta, 1e-12)) - units
        mover.tune_metric(units, gradients)
        if beta == 1:
            visited.append(moves.points[ln_weights > ln_weights.max() + np.log(NEGLIGIBLE)])
            if len(visited) == 2:
                return Points.joined(visited)
        shares = softmax(ln_weights + tempered(moves.ln_likelihood, rise))
        rows, ln_weights = _stratified(units, shares, len(units), mover.random)
        units, beta = units[rows], higher
    raise NotSampled(f"Tempering stalls at a power of {beta:.2g} of the likelihood.")


class _Chains:
    """Chains that start in every cluster of the points `visited`, and jump by a fit to those."""

    def __init__(self, mover: Mover, visited: Points) -> None:
        self.mover, self.random = mover, mover.random
        self.mixture = Mixture.fitted(Population(visited, np.ones(len(visited)), 1), self.random)
        cluster = self.mixture.ln_parts(visited.units).argmax(axis=0)
        order = cluster.argsort()
        shares = np.bincount(cluster)[cluster[order]] ** -0.5
        self.units = visited.units[order[weights.resampled(shares, CHAINS, self.random)]]
        self.ln_ratios: list[Array] = []  # of the posterior to the mixture, at its draws

    def advance(self, count: int, gain: float = 0) -> list[Moves]:
        """Take `count` transitions, each followed by jumps. A `gain` above 0 tunes the step."""
        offers = importance.draw(
            self.mover.problem, self.mixture, count * JUMPS * CHAINS, self.random
        )
        self.ln_ratios.append(self.ln_ratio(offers))
        taken = []
        for rows in self.random.permutation(len(offers)).reshape(count, JUMPS, CHAINS):
            taken.append(moves := self.mover(self.units))
            self.mover.tune_step(moves, gain)
            self.units, ln_ratio = moves.units, self.ln_ratio(moves.points)
            for row in rows:
                offered = self.ln_ratios[-1][row]
                jumps = offered - ln_ratio > -self.random.exponential(size=CHAINS)
                self.units = np.where(jumps[:, None], offers.units[row], self.units)
                ln_ratio = np.where(jumps, offered, ln_ratio)
        return taken

    def ln_ratio(self, points: Points) -> Array:
        """Give the log of the posterior over the mixture at `points`."""
        return points.ln_posterior() - self.mixture.ln_density(points.units)


def _warm_up(mover: Mover, visited: Points) -> Points:
    """Tune the mass matrix and the step, and add to the points `visited`."""
    mover.problem.report("tuning NUTS")
    chains = _Chains(mover, visited)
    moves = chains.advance(BLOCK // 2, gain=0.3)
    units, gradients = (
        np.vstack(part) for part in zip(*((m.units, m.gradients) for m in moves), strict=True)
    )
    mover.tune_metric(units, gradients)
    moves += chains.advance(BLOCK // 5, gain=0.3) + chains.advance(BLOCK // 3, gain=0.1)
    return Points.joined([visited, *(one.points for one in moves)])


def _run(mover: Mover, visited: Points, effective: int) -> tuple[Samples | None, float]:
    """Run until there are enough samples or too many divergences. Give the share of those too."""
    problem, chains = mover.problem, _Chains(mover, visited)
    chains.advance(BLOCK // 5)
    blocks, diverged, checked = [], 0.0, 0
    while True:
        moves = chains.advance(BLOCK)
        blocks.append(problem.evaluate(np.vstack([one.units for one in moves])))
        diverged += sum(one.diverged.sum() for one in moves)
        total = len(blocks) * BLOCK * CHAINS
        if diverged > MOST_DIVERGENT * total + 3:
            return None, diverged / total
        if total < 1.1 * checked:
            continue
        points, checked = Points.joined(blocks), total
        rows, fewest, r_hat = _independent(points.values)
        problem.report(f"NUTS, R̂ = {r_hat:.3f}", fewest / effective)
        if fewest >= effective and r_hat <= LARGEST_R_HAT and diverged <= MOST_DIVERGENT * total:
            kept = points[mover.random.permutation(rows)]
            ln_evidence = bridge(chains.ln_ratio(kept), np.concatenate(chains.ln_ratios), fewest)
            figures = {"R_hat": r_hat, "divergent_share": diverged / total}
            return Samples(kept, np.ones(len(kept)), fewest, ln_evidence, "nuts", figures), 0
        if total > LONGEST_CORRELATION * max(fewest, 100):
            raise NotSampled(
                f"The chains do not mix: {total:,} transitions give {fewest:.0f} effective "
                f"samples, and R̂ = {r_hat:.3f}. The posterior may have modes that they cannot "
                "cross. Split the prior between those, or sample other parameters."
            )


def _independent(values: Array) -> tuple[np.ndarray, float, float]:
    """Thin the chains until their rows are nearly independent.

    Returns
    -------
    The rows that are kept, the fewest effective samples of any parameter in those, and the
    largest R̂ before thinning.
    """
    from arviz_stats.base import array_stats

    rows = np.arange(len(values)).reshape(-1, CHAINS).T
    series = weights.varying(values).T[:, rows]  # by parameter, chain and transition
    r_hat, stride = float(np.nanmax(array_stats.rhat(series))), 1
    while True:
        kept = rows[:, ::stride]
        fewest = min(np.nanmin(array_stats.ess(series[..., ::stride], method="mean")), kept.size)
        if fewest > 0.7 * kept.size or kept.shape[1] < 20:
            return kept.ravel(), float(fewest), r_hat
        stride = int(np.clip(0.6 * kept.size / fewest, 1 + 1 / stride, 2) * stride + 1e-9)

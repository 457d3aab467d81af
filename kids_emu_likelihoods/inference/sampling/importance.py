"""Adaptive importance sampling, which needs only batches of points.

The first round of points comes from the prior. Later ones come from a mixture fitted to those
before, weighted by the likelihood to a power β that rises from 0 to 1. Every mode is thus followed
as it narrows. The samples are fresh draws from the last mixture.
"""

from dataclasses import replace
from itertools import count

import numpy as np
from scipy.special import softmax

from ...arrays import Array
from . import weights
from .mixture import Mixture
from .modes import missed_modes
from .points import NotSampled, Points, Population, Problem, Samples

POOLED = 6  # the last rounds of tempering, to which a mixture is fitted
NEARLY_THERE = 0.5  # β
MOST_ROUNDS = 60  # of tempering
PATIENCE = 5  # rounds in which β must grow by half
PRACTICE, MOST_FITS = 2, 12  # mixtures at β = 1: those whose points only shape the next, and all
FEWEST_ROUNDS = 2  # by which weights are judged
# Effective samples for each point: the least that is trusted, and what needs no more practice.
LEAST_EFFICIENCY, GOOD_EFFICIENCY = 0.01, 0.6
LIGHTEST = 0.3  # of the typical weight. Lighter points would only lengthen the files.


class Pool:
    """Points from several proposals, each weighed against all of those together.

    A point from the tail of one proposal is then not heavy (Cornuet et al. 2012).

    Attributes
    ----------
    points
        Those at which the posterior is not zero.
    drawn
        How many points came from each proposal.
    """

    def __init__(self) -> None:
        self.drawn: dict[Mixture, int] = {}
        self.points: Points
        self._ln_densities: Array  # by proposal and point

    def add(self, proposal: Mixture, points: Points, total: int = 0) -> "Pool":
        """Add `points` from `proposal`. `total` counts the draws, if some have been left out."""
        total, points = total or len(points), points[points.ln_likelihood > -np.inf]
        if not self.drawn:
            self.points, self._ln_densities = points[:0], np.empty((0, 0))
        if proposal not in self.drawn:
            row = proposal.ln_density(self.points.units)
            self._ln_densities = np.vstack([self._ln_densities, row])
        self.drawn[proposal] = self.drawn.get(proposal, 0) + total
        columns = [one.ln_density(points.units) for one in self.drawn]
        self._ln_densities = np.hstack([self._ln_densities, columns])
        self.points = Points.joined([self.points, points])
        return self

    @property
    def total(self) -> int:
        """The number of points that were drawn."""
        return sum(self.drawn.values())

    def ln_weights(self, beta: float = 1) -> Array:
        """Give the log of prior × likelihood^β over the density of the draws, at each point."""
        shares = np.array([*self.drawn.values()]) / self.total
        return self.points.ln_posterior(beta) - weights.ln_sum(
            np.log(shares)[:, None] + self._ln_densities
        )

    def population(self, beta: float = 1) -> Population:
        """Give the points as a weighted sample at `beta`."""
        return Population(self.points, softmax(self.ln_weights(beta)), beta)


def sample(
    problem: Problem, pool: Pool, beta: float, effective: int, random: np.random.Generator
) -> Samples:
    """Draw `effective` samples of each parameter, or raise `NotSampled` if the weights fail.

    `pool` and `beta` are the result of `explore`.
    """
    population = pool.population(beta)
    if beta < 1:
        raise NotSampled(
            f"No mixture fits the likelihood beyond a power of {beta:.2g}.", population
        )
    efficiency = 0.0
    for fit in range(MOST_FITS):
        proposal = Mixture.fitted(population, random)
        # Points that shaped a proposal would seem to suit it too well, so each starts afresh.
        drawn = Pool()
        if fit < PRACTICE and efficiency < GOOD_EFFICIENCY:
            problem.report("adapting")
            drawn.add(proposal, draw(problem, proposal, (1 + fit) * round_size(problem), random))
        elif samples := _collect(problem, proposal, drawn, effective, random):
            return samples
        population = pool.add(proposal, drawn.points, drawn.total).population()
        efficiency = weights.effective_size(drawn.ln_weights()) / drawn.total
        if fit > PRACTICE + 1 and efficiency < LEAST_EFFICIENCY:
            break
    raise NotSampled(
        f"The importance weights are not sound: {efficiency:.1%} of the points are "
        f"effective, and the index of their tail is {weights.tail_index(drawn.ln_weights()):.2f}.",
        population,
    )


def _collect(
    problem: Problem, proposal: Mixture, drawn: Pool, effective: int, random: np.random.Generator
) -> Samples | None:
    """Add rounds from `proposal` to `drawn` until they are enough. Give them if they are sound."""
    uniforms, best = np.empty(0), 0.0
    for rounds in count(1):
        drawn.add(proposal, draw(problem, proposal, round_size(problem), random))
        if len(ln_weights := drawn.ln_weights()) < 2:
            return None
        uniforms = np.r_[uniforms, random.uniform(size=len(ln_weights) - len(uniforms))]
        ln_kept = weights.thinned(ln_weights, LIGHTEST, uniforms)
        rows = np.flatnonzero(ln_kept > -np.inf)
        fewest = weights.fewest_effective(ln_kept[rows], drawn.points.values[rows])
        problem.report("importance sampling", fewest / effective)
        # One heavy point that undoes the work shows a part of the posterior that the mixture lacks.
        if fewest < max(LEAST_EFFICIENCY * drawn.total, (best := max(best, fewest)) / 2):
            return None
        if fewest >= effective and rounds >= FEWEST_ROUNDS:
            break
    if (tail := weights.tail_index(ln_weights)) > weights.LARGEST_TAIL_INDEX:
        return None
    rows, ln_mean = random.permutation(rows), weights.ln_mean(ln_weights, drawn.total)
    figures = {"effective_share": fewest / drawn.total, "tail_index": tail}
    shares = len(rows) * softmax(ln_kept[rows])
    return Samples(drawn.points[rows], shares, fewest, ln_mean, "importance", figures)


def round_size(problem: Problem) -> int:
    """Give the number of points in one round."""
    return int(np.clip(256 * problem.size, 3072, 8192))


def draw(problem: Problem, proposal: Mixture, count: int, random: np.random.Generator) -> Points:
    """Draw `count` points from `proposal`, and evaluate them."""
    units = proposal.draw(count, random)
    sensible = (np.abs(units) < proposal.reach).all(axis=1, keepdims=True)
    return replace(problem.evaluate(np.where(sensible, units, np.nan)), units=units)


def _from_prior(problem: Problem, random: np.random.Generator) -> tuple[Mixture, Points]:
    """Draw from the prior, until enough points have a posterior to fit anything to."""
    prior = Mixture.prior(problem.size)
    parts: list[Points] = []
    while len(parts) < MOST_ROUNDS:
        parts.append(draw(problem, prior, round_size(problem), random))
        points = Points.joined(parts)
        if (alive := np.isfinite(points.ln_likelihood).sum()) >= 10 * problem.size + 100:
            return prior, points
    raise NotSampled(
        f"The posterior is zero at all but {alive} of {len(points):,} points of the prior. "
        "Narrow each `prior` to what `bounds` and the external priors allow."
    )


def explore(problem: Problem, random: np.random.Generator) -> tuple[Pool, float]:
    """Go from the prior to β = 1, or as far as mixtures follow. Give the last rounds, and β."""
    size, beta, betas = round_size(problem), 0.0, []
    rounds = [_from_prior(problem, random)]
    for _ in range(MOST_ROUNDS):
        pool = Pool()
        for one in rounds[-POOLED:]:
            pool.add(*one)
        beta = weights.next_beta(pool.ln_weights(beta), pool.points.ln_likelihood, beta, size / 8)
        betas.append(beta)
        # Near the end, it need not wait as long.
        wait = 2 if beta > NEARLY_THERE else PATIENCE
        if beta == 1 or (len(betas) > wait and beta <= 1.5 * betas[-1 - wait]):
            break
        problem.report(f"exploring, β = {beta:.2g}")
        proposal = Mixture.fitted(pool.population(beta), random)
        rounds.append((proposal, draw(problem, proposal, size, random)))

    # From there on, rounds that are all kept do better than more of these.
    beta = 1 if beta > NEARLY_THERE else beta
    problem.report("looking for other modes")
    ln_mass = weights.ln_mean(pool.ln_weights(beta), pool.total).value
    if others := missed_modes(problem, rounds[0][1], pool.population(beta), ln_mass, random):
        pool.add(others, draw(problem, others, size, random))
    return pool, beta

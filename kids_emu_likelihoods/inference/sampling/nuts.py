"""Gradient moves by BlackJAX's NUTS, for a posterior that no mixture fits well enough."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...arrays import Array, vector, xp
from .points import Points, Problem

MOST_DOUBLINGS = 10


def transition(ln_likelihood: Callable[[Array], float], size: int, state: Array) -> Array:
    """Take one NUTS transition on prior × likelihood^β, as a pure JAX function.

    Parameters
    ----------
    ln_likelihood
        From unit coordinates, of shape (size,), to the log likelihood.
    state
        A seed, β, the step, the position, and the flattened inverse mass matrix.

    Returns
    -------
    The fields of `Moves` for one chain, end to end.
    """
    import jax
    from blackjax.mcmc import nuts

    (seed, beta, step), position = state[:3], state[3 : 3 + size]

    def ln_density(units: Array) -> float:
        return beta * ln_likelihood(units) - 0.5 * units @ units

    key = jax.random.key(seed.astype(np.uint64), impl="threefry2x32")
    metric = state[3 + size :].reshape(size, size)
    start = nuts.init(position, ln_density)
    end, info = nuts.build_kernel()(key, start, ln_density, step, metric, MOST_DOUBLINGS)
    # A wall of `bounds` ends a trajectory as a divergence does, but biases nothing.
    ends = (info.trajectory_leftmost_state, info.trajectory_rightmost_state)
    at_wall = xp.isneginf(vector(*(one.logdensity for one in ends))).any()
    steps = info.num_integration_steps
    acceptance = info.acceptance_rate * steps / (steps - at_wall)
    found = (end.logdensity + 0.5 * end.position @ end.position) / beta
    numbers = vector(found, acceptance, info.is_divergent & ~at_wall)
    return xp.concatenate([numbers, end.position, end.logdensity_grad])


class Moves(NamedTuple):
    """Where one transition left each chain. `acceptance` is NaN if a wall stopped it at once."""

    ln_likelihood: Array
    acceptance: Array
    diverged: Array
    units: Array
    gradients: Array

    @property
    def points(self) -> Points:
        """The same points, without their `values` and `terms`."""
        none = self.units[:, :0]
        return Points(self.units, self.ln_likelihood, none, none)


class Mover:
    """NUTS with a step and a mass matrix that all chains share, and that can be tuned.

    Attributes
    ----------
    aim
        The acceptance rate to which `tune_step` leads.
    """

    def __init__(self, problem: Problem, units: Array, random: np.random.Generator) -> None:
        self.problem, self.random, self.aim = problem, random, 0.9
        self._metric, self._step = _covariance(units), 0.4 * problem.size**-0.25

    def __call__(self, units: Array, beta: float = 1) -> Moves:
        """Move each row of `units` once, on prior × likelihood^β."""
        count, size = units.shape
        seeds = self.random.integers(2**52, size=count)
        # Some short steps reach narrow places in which the usual one would be stuck.
        steps = self._step * np.where(self.random.uniform(size=count) < 0.1, 0.3, 1)
        metrics = np.tile(self._metric.ravel(), (count, 1))
        states = np.c_[seeds, np.full(count, max(beta, 1e-12)), steps, units, metrics]
        found = self.problem.transitions(states)
        return Moves(
            found[:, 0], found[:, 1], found[:, 2], found[:, 3 : 3 + size], found[:, 3 + size :]
        )

    def tune_step(self, moves: Moves, gain: float = 1) -> None:
        """Lengthen the step if `moves` were accepted more often than `aim`, or else shorten it."""
        rates = moves.acceptance[np.isfinite(moves.acceptance)]
        refused = 1 - rates.mean() if len(rates) else 1
        # The share of refusals grows as the square of the step.
        self._step *= np.clip(((1 - self.aim) / (refused + 1e-9)) ** 0.5, 0.5, 1.5) ** gain

    def tune_metric(self, units: Array, gradients: Array) -> None:
        """Set the inverse mass matrix M from points and the gradients at them.

        It solves M Cov(gradients) M = Cov(units). For a Gaussian that is its covariance, even
        from barely more points than parameters.
        """
        root = np.linalg.cholesky(_covariance(units))
        curvatures, axes = np.linalg.eigh(root.T @ _covariance(gradients) @ root)
        self._metric = root @ axes * curvatures.clip(1e-12) ** -0.5 @ axes.T @ root.T


def _covariance(rows: Array) -> Array:
    covariance = np.atleast_2d(np.cov(rows.T))
    return covariance + 1e-8 * np.diag(covariance.diagonal()) + 1e-300

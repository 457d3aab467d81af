"""A search for the modes that tempering loses.

A narrow mode holds little of the mass until β is nearly 1, but a few points of the prior lie on its
slopes. They give themselves away by going downhill when they step towards the known posterior.
A mode far out in a prior's tail shows instead as a likelihood above any in the known posterior.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from ...arrays import Array
from ...compiled.differences import differences
from ..best_fit import concave
from .mixture import PRIOR_REACH, Mixture
from .points import Points, Population, Problem
from .weights import resampled

ANCHORS = 200  # points that stand for the known posterior
MOST_PROBES, MOST_CLIMBS, MOST_STEPS = 4096, 8, 40
STEP, FIRST_STEP = 1e-4, 0.05  # of finite differences and of a climb, in the prior's σ
FAR_OUT = (-PRIOR_REACH, -4.5, 4.5, PRIOR_REACH)  # σ of each prior in turn
NEGLIGIBLE = 1e-4  # a mode's mass, over the known ones'


def missed_modes(
    problem: Problem, seen: Points, known: Population, ln_mass: float, random: np.random.Generator
) -> Mixture | None:
    """Give a mixture around any modes that `known` lacks.

    Parameters
    ----------
    seen
        Evaluated points from all over the prior.
    known, ln_mass
        The modes that tempering has followed, and the log of their integral.
    """
    typical = known.points[resampled(known.weights, ANCHORS, random)]
    anchors = typical.units
    seen = seen[seen.ln_likelihood > -np.inf][:MOST_PROBES]
    nearest = anchors[cdist(seen.units, anchors, "sqeuclidean").argmin(axis=1)]
    shares = random.uniform(0.1, 0.5, (len(seen), 1))
    stepped = problem.evaluate(seen.units + shares * (nearest - seen.units))
    drops = seen.ln_posterior() - stepped.ln_posterior()
    suspects, found = seen[(drops > 1) & (drops < np.inf)], []
    climbs = np.clip(100 // problem.size, 2, MOST_CLIMBS)  # as each costs more with more parameters
    starts = list(suspects.units[np.argsort(-suspects.ln_posterior())[:climbs]])
    top, axes = typical[typical.ln_likelihood.argmax()], np.eye(problem.size, dtype=bool)
    far = problem.evaluate(np.vstack([np.where(axes, end, top.units) for end in FAR_OUT]))
    if (best := far[far.ln_likelihood.argmax()]).ln_likelihood > top.ln_likelihood + 3:
        starts.append(_climb(problem, best.units, with_prior=False))
    for start in starts:
        if not _is_beyond_a_valley(problem, start, anchors):
            continue
        if not _is_beyond_a_valley(problem, summit := _climb(problem, start), anchors):
            continue
        anchors = np.vstack([anchors, summit])
        steps = np.full(problem.size, 10 * STEP)
        (height,), _, (curvatures,), _ = differences(
            lambda u: _heights(problem, u, known.beta)[:, None], summit, steps, 2
        )
        # No mode is wider than the prior.
        unit = np.eye(problem.size)
        covariance = np.linalg.inv(concave(curvatures + unit, unit.diagonal()) + unit)
        if height + np.linalg.slogdet(2 * np.pi * covariance)[1] / 2 > ln_mass + np.log(NEGLIGIBLE):
            found.append((summit, covariance))
    if not found:
        return None
    means, covariances = map(np.array, zip(*found, strict=True))
    reach = np.maximum(PRIOR_REACH, abs(means).max(axis=0) + 4)
    return Mixture(np.full(len(means), 1 / len(means)), means, covariances, reach)


def _heights(problem: Problem, units: Array, beta: float = 1) -> Array:
    return problem.evaluate(units).ln_posterior(beta)


def _is_beyond_a_valley(problem: Problem, point: Array, anchors: Array) -> bool:
    """Whether the posterior dips on the line from `point` to the nearest of `anchors`."""
    nearest = anchors[cdist([point], anchors).argmin()]
    heights = _heights(problem, np.linspace(point, nearest, 32))
    return bool(heights.min() < min(heights[0], heights[-1]) - 1)


def _climb(problem: Problem, start: Array, *, with_prior: bool = True) -> Array:
    """Go uphill from `start`, with each gradient from one batch of differences."""
    offsets = np.vstack([np.zeros(problem.size), STEP * np.eye(problem.size)])

    def heights(units: Array) -> Array:
        points = problem.evaluate(units)
        return points.ln_posterior() if with_prior else points.ln_likelihood

    floor = heights(start[None])[0] - 10

    def depth(units: Array) -> tuple[float, Array]:
        here, *beside = heights(units + offsets)
        if here == -np.inf:
            return -floor, np.zeros(problem.size)
        return -here, np.nan_to_num((here - np.array(beside)) / STEP, posinf=0)

    # Further into a prior's tail than need be, a theory may fail.
    reach = np.maximum(PRIOR_REACH - 1, abs(start) * (1 if with_prior else 3))
    # The first step is the gradient itself. Scaled, it cannot leap to another hill.
    scale = (FIRST_STEP / (np.linalg.norm(depth(start)[1]) + 1e-9)) ** 0.5

    def scaled(z: Array) -> tuple[float, Array]:
        value, slopes = depth(scale * z)
        return value, scale * slopes

    box, limits = np.transpose([-reach, reach]) / scale, {"maxfun": MOST_STEPS, "ftol": 1e-5}
    found = minimize(scaled, start / scale, jac=True, bounds=box, method="L-BFGS-B", options=limits)
    return scale * found.x

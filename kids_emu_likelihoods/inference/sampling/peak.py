"""The best fit of a sampled run on an emulator."""

from contextlib import suppress

import numpy as np

from ...arrays import Array
from ...compiled.differences import differences
from ...errors import InputError
from ..best_fit import Quadratic, concave, newton_for
from .points import Samples
from .target import Target

MOST_STARTS = 3
STEP = 0.03  # of finite differences, in each parameter's σ with the others fixed


def best_fit(target: Target, samples: Samples) -> Array | None:
    """Climb from the highest samples, and give the sampled parameters at the highest summit.

    The derivatives are differences within the compiled batches, as compiling exact ones would
    take longer than the sampling did. It is `None` if no climb ends.
    """
    table, points = target.table, samples.points.values[:, : target.size]
    covariance = np.atleast_2d(np.cov(points.T, aweights=samples.weights))
    widths = np.linalg.inv(covariance).diagonal() ** -0.5

    def smooth(points: Array) -> Array:
        """ln(posterior), which goes on beyond `bounds`, and the quantities that those limit."""
        found = table.split(table(points))
        return np.c_[found.ln_priors.sum(axis=1) + found.ln_likelihoods.sum(axis=1), found.bounded]

    def ln_posterior(x: Array) -> float:
        found = table.split(table(x[None]))
        return found.ln_priors.sum() + found.ln_likelihoods.sum() if found.allowed[0] else -np.inf

    def expand(x: Array) -> Quadratic:
        value, slopes, curvatures, _ = differences(smooth, x, STEP * widths, order=2)
        fisher = concave(curvatures[0], widths)
        return Quadratic(x, value[0], slopes[0], fisher, value[1:], slopes[1:].T)

    newton = newton_for(
        target.density.model, expand, ln_posterior, dict(enumerate(table.bounds.values()))
    )
    summits, starts = [], np.clip(60 // target.size, 1, MOST_STARTS)  # a climb's cost is quadratic
    for start in points[samples.points.terms.sum(axis=1).argsort()[-starts:]]:
        with suppress(InputError):
            summits.append(newton.best_fit(start, np.average(points, 0, samples.weights)))
    return max(summits, key=lambda one: one.ln_posterior).x if summits else None

"""Finite differences, for the functions that JAX cannot differentiate."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array

# Two points along an axis, in steps: on both sides, or on one where the other has no finite value.
STENCILS = [
    (shrink * a, shrink * b) for shrink in (1, 0.1, 0.01) for a, b in ((1, -1), (1, 2), (-1, -2))
]
MOST_SHORTENINGS = 8


class Differences(NamedTuple):
    """A function's `value`, of shape (m,), `slopes` (m, n) and `curvatures` (m, n, n)."""

    value: Array
    slopes: Array
    curvatures: Array
    steps: Array


def differences(
    function: Callable[[Array], Array], x: Array, steps: Array, order: int = 1
) -> Differences:
    """Estimate the derivatives of `function`, the first ones to second order in `steps`.

    Parameters
    ----------
    function
        From a batch of shape (points, n) to shape (points, m). It may be infinite beyond an edge.
    x, steps
        The point, and the step along each axis. Axes with a step of zero are skipped.
    order
        With 1, `curvatures` has its diagonal only.
    """
    (centre,), size = function(x[None]), len(x)
    slopes, diagonal, there = np.zeros((3, size, len(centre)))
    offsets = np.zeros((size, size))  # to a point along each axis, whose value is `there`
    left = np.flatnonzero(steps * np.isfinite(centre).all())
    # An axis that is left after all of them is wedged between two edges, and counts as flat.
    for a, b in STENCILS:
        if not len(left):
            break
        along, lengths = np.diag(steps)[left], steps[left, None]
        both = function(x + np.r_[a * along, b * along]).reshape(2, len(left), -1)
        found = np.isfinite(both).all(axis=(0, 2))
        (first, second), lengths, axes = both[:, found], lengths[found], left[found]
        near, far = (first - centre) / (a * lengths), (second - centre) / (b * lengths)
        diagonal[axes] = 2 * (far - near) / ((b - a) * lengths)
        slopes[axes] = near - diagonal[axes] * a * lengths / 2
        offsets[axes], there[axes], left = a * along[found], first, left[~found]

    curvatures, moved = diagonal.T[..., None] * np.eye(size), offsets.diagonal()
    i, j = np.nonzero(np.triu(np.outer(moved, moved), 1))
    if order == 2 and len(i):
        corners = function(x + offsets[i] + offsets[j])
        twists = (corners - there[i] - there[j] + centre) / (moved[i] * moved[j])[:, None]
        curvatures[:, i, j] = curvatures[:, j, i] = np.where(np.isfinite(twists), twists, 0).T
    return Differences(centre, slopes.T, curvatures, steps)


def shortened(
    function: Callable[[Array], Array], x: Array, steps: Array, bend: float
) -> Differences:
    """Estimate as `differences` does, with steps over which `function` is nearly straight.

    A step is shortened while the second difference over it exceeds `bend`, and a millionth of
    the value. A prior may be far wider than the scale on which the function curves.
    """
    for _ in range(MOST_SHORTENINGS):
        found = differences(function, x, steps)
        allowed = bend + 1e-6 * np.abs(found.value[:, None])
        excess = (np.abs(found.curvatures.diagonal(axis1=1, axis2=2)) * steps**2 / allowed).max(
            axis=0
        )
        if not (excess > 1).any():
            break
        steps = np.where(excess > 1, steps * (0.5 / np.sqrt(excess + 1)).clip(0.01), steps)
    return found


def one_by_one(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """Make a function of one point take a batch."""
    return lambda points: np.array([function(x) for x in points])

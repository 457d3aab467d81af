"""Finite differences, for the functions that JAX cannot differentiate."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from ..arrays import Array

# Two points along an axis, in steps: on both sides, or on one where the other has no finite value.
STENCILS = [
    (shrink * a, shrink * b) for shrink in (1, 0.1, 0.01) for a, b in ((1, -1), (1, 2), (-1, -2))
]


def slopes(function: Callable[[Array], Array], x: Array, steps: Array) -> Array:
    """Estimate the first derivatives of `function`, to second order in `steps`.

    Parameters
    ----------
    function
        From shape (n,) to shape (m,). It may be infinite beyond an edge.
    x, steps
        The point, and the step along each axis. Axes with a step of zero are skipped.

    Returns
    -------
    Array of shape (m, n).
    """
    centre = function(x)
    return np.transpose([_along(function, x, step, centre)[0] for step in np.diag(steps)])


def curvatures(function: Callable[[Array], Array], x: Array, steps: Array) -> Array:
    """Estimate the second derivatives, of shape (m, n, n). The arguments are those of `slopes`."""
    centre = function(x)
    _, diagonal, offsets, there = zip(
        *(_along(function, x, step, centre) for step in np.diag(steps)), strict=True
    )
    found = np.transpose(diagonal)[..., None] * np.eye(len(x))
    for i, j in combinations(np.flatnonzero(steps), 2):
        if np.isfinite(corner := function(x + offsets[i] + offsets[j])).all():
            twist = corner - there[i] - there[j] + centre
            found[:, i, j] = found[:, j, i] = twist / (offsets[i][i] * offsets[j][j])
    return found


def _along(
    function: Callable[[Array], Array], x: Array, step: Array, centre: Array
) -> tuple[Array, Array, Array, Array]:
    """The slope and curvature along `step`, and an offset that way with the value there."""
    size, nothing = step.sum(), np.zeros_like(centre)
    for a, b in STENCILS if size and np.isfinite(centre).all() else ():
        first = function(x + a * step)
        if np.isfinite(first).all() and np.isfinite(second := function(x + b * step)).all():
            near, far = (first - centre) / (a * size), (second - centre) / (b * size)
            curvature = 2 * (far - near) / ((b - a) * size)
            return near - curvature * a * size / 2, curvature, a * step, first
    return nothing, nothing, step, centre  # it is skipped, or wedged between two edges

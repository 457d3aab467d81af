"""The array type used throughout, and interpolation as a matrix."""

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

Array = NDArray[np.float64]


def spline_matrix(nodes: Array, x: Array) -> Array:
    """The matrix that takes values at `nodes` to their cubic spline at `x`.

    Beyond the nodes the spline goes on as a straight line: a power law, in logarithms.
    """
    spline = CubicSpline(nodes, np.eye(len(nodes)))
    inside = np.clip(x, nodes[0], nodes[-1])
    return spline(inside) + (x - inside)[:, None] * spline(inside, 1)

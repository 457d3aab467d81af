"""A smooth, costly function of two numbers, interpolated tile by tile as it is needed."""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from ..arrays import Array

DEGREE = 7
ORDERS = np.arange(DEGREE + 1)
# Nodes on the edges make neighbouring tiles meet.
NODES = chebyshev.chebpts2(DEGREE + 1)
TO_SERIES = np.linalg.inv(chebyshev.chebvander(NODES, DEGREE))


class Tiles:
    """`function` on the plane, as a Chebyshev series on each unit square around integers.

    Where the last terms of a series exceed `tolerance(values)`, or `function` raises one of
    `failures` at a node, the function itself is used throughout that square.
    """

    def __init__(
        self,
        function: Callable[[float, float], Array],
        tolerance: Callable[[Array], Array],
        failures: type[Exception],
    ) -> None:
        self.function = function
        self.tolerance = tolerance
        self.failures = failures
        self._series: dict[tuple[int, int], Array | None] = {}

    def __call__(self, x: float, y: float) -> Array:
        tile = i, j = round(x), round(y)
        if tile not in self._series:
            self._series[tile] = self._expand(i, j)
        if (series := self._series[tile]) is None:
            return self.function(x, y)
        in_x, in_y = (np.cos(ORDERS * math.acos(2 * offset)) for offset in (x - i, y - j))
        return in_y.dot(in_x.dot(series).reshape(len(ORDERS), -1))

    def _expand(self, i: int, j: int) -> Array | None:
        try:
            values = np.array([[self.function(i + x / 2, j + y / 2) for y in NODES] for x in NODES])
        except self.failures:
            return None
        series = np.einsum("ax,by,xyn->abn", TO_SERIES, TO_SERIES, values, optimize=True)
        last = np.abs(series[-1]).sum(axis=0) + np.abs(series[:, -1]).sum(axis=0)
        converged = (last <= self.tolerance(series[0, 0])).all()
        return np.ascontiguousarray(series.reshape(len(ORDERS), -1)) if converged else None

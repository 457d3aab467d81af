"""A smooth, costly function of two numbers, interpolated tile by tile as it is needed."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from ..arrays import Array, is_traced, vector, xp
from ..compiled.callbacks import called_back, rarely

DEGREE = 7
STEP = 1e-3  # of finite differences, outside the tile that compiled code holds
# Nodes on the edges make neighbouring tiles meet.
NODES = chebyshev.chebpts2(DEGREE + 1)
TO_SERIES = np.linalg.inv(chebyshev.chebvander(NODES, DEGREE))


class Tiles:
    """An interpolation of `function`(x, y) by a Chebyshev series on each unit square of the plane.

    Where the last terms of a series exceed `tolerance(values)`, or `function` raises one of
    `failures` at a node, the function itself is used throughout that square.
    """

    def __init__(
        self,
        function: Callable[[float, float], Array],
        tolerance: Callable[[Array], Array],
        failures: type[Exception],
        home: tuple[float, float],
    ) -> None:
        self.function = function
        self.tolerance = tolerance
        self.failures = failures
        self.home = home
        self._series: dict[tuple[int, int], Array | None] = {}

    def __call__(self, x: float, y: float) -> Array:
        """Interpolate the function's vector of values at (x, y).

        Compiled code holds the tile around `home`, and calls back to Python for any other.
        """
        if not is_traced(x, y):
            tile = round(x), round(y)
            series = self._series_of(*tile)
            return (
                self.function(x, y) if series is None else _summed(series, x - tile[0], y - tile[1])
            )
        i, j = map(round, self.home)
        series = self._series_of(i, j)
        away = (abs(x - i) > 0.5) | (abs(y - j) > 0.5) | (series is None)
        usual = 0 * self.function(*self.home) if series is None else _summed(series, x - i, y - j)

        def elsewhere() -> Array:
            point = xp.where(away, vector(x, y), np.nan)
            return called_back(lambda p: self(*p), point, len(usual), lambda p: np.full(2, STEP))

        return rarely(away, elsewhere, usual)

    def _series_of(self, i: int, j: int) -> Array | None:
        if (i, j) not in self._series:
            self._series[i, j] = self._expand(i, j)
        return self._series[i, j]

    def _expand(self, i: int, j: int) -> Array | None:
        try:
            values = np.array([[self.function(i + x / 2, j + y / 2) for y in NODES] for x in NODES])
        except self.failures:
            return None
        series = np.einsum("ax,by,xyn->abn", TO_SERIES, TO_SERIES, values, optimize=True)
        last = np.abs(series[-1]).sum(axis=0) + np.abs(series[:, -1]).sum(axis=0)
        converged = (last <= self.tolerance(series[0, 0])).all()
        return np.ascontiguousarray(series.reshape(len(NODES), -1)) if converged else None


def _summed(series: Array, x: float, y: float) -> Array:
    """A tile's series, at offsets from its centre."""
    return _chebyshev(2 * y) @ (_chebyshev(2 * x) @ series).reshape(len(NODES), -1)


def _chebyshev(t: float) -> Array:
    terms = [1.0, t]
    while len(terms) <= DEGREE:
        terms.append(2 * t * terms[-1] - terms[-2])
    return vector(*terms)

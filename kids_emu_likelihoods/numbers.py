"""Arithmetic that serves one point, a batch of points, and derivatives alike.

A parameter is a float, or a column with a row for each point of a batch, or a `Jet`. The
models are written once, with these functions and with the axes of a point last.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .jets import Jet

Number = Any
FLOATS = (float, int)


def row(*numbers: Number) -> Any:
    """The vector of these numbers."""
    try:
        return np.fromiter(numbers, float, len(numbers))
    except (TypeError, ValueError):
        return joined(numbers)


def joined(parts: Sequence[Any]) -> Any:
    """Numbers and vectors end to end."""
    if Jet in map(type, parts):
        return Jet.joined(parts)
    try:
        return np.concatenate(parts, axis=-1)
    except ValueError:
        ones = np.ones((max(len(part) for part in parts if np.ndim(part) == 2), 1))
        return np.concatenate([part if np.ndim(part) == 2 else ones * part for part in parts], -1)


def entries(vector: Any) -> list[Number]:
    """The inverse of `row`."""
    if type(vector) is Jet:
        columns = zip(vector.value.tolist(), vector.rows.T[..., None], strict=True)
        return [Jet(value, rows, vector.count) for value, rows in columns]
    return vector.tolist() if vector.ndim == 1 else list(vector.T[..., None])


def over_matrices(number: Number) -> Any:
    """`number`, to multiply a matrix by."""
    return number if isinstance(number, FLOATS) else number[..., None]


def linear(function: Callable[[Any], Any], x: Any) -> Any:
    """A linear function that takes any leading axes."""
    return x.linear(function) if type(x) is Jet else function(x)


def unflattened(vector: Any, shape: tuple[int, ...]) -> Any:
    return linear(lambda x: x.reshape(x.shape[:-1] + shape), vector)


def log(x: Number) -> Number:
    return math.log(x) if isinstance(x, FLOATS) else x.log() if type(x) is Jet else np.log(x)


def exp(x: Number) -> Number:
    return math.exp(x) if isinstance(x, FLOATS) else x.exp() if type(x) is Jet else np.exp(x)


def at_least(x: Number, lowest: float) -> Number:
    return np.maximum(x, lowest) if type(x) is np.ndarray else x if x >= lowest else lowest


def interpolated(x: Number, nodes: Any, values: Any) -> Number:
    """Linear interpolation in a table that is fine enough to stand for a smooth function."""
    if type(x) is not Jet:
        return np.interp(x, nodes, values)
    step = 0.02 * x.value + nodes[1]
    below, here, above = (np.interp(x.value + s * step, nodes, values) for s in (-1, 0, 1))
    return x.chain(here, (above - below) / (2 * step), lambda: (above - 2 * here + below) / step**2)

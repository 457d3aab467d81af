"""Exact first and second derivatives of a pure function, as NumPy arrays."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array, xp
from ..support import options
from .functions import Compiled


class Derivatives(NamedTuple):
    """A `value`, and its derivatives by the parameters `names`.

    `first` has one leading axis of parameters, and `second` has two if it was asked for.
    """

    names: list[str]
    value: Array
    first: Array
    second: Array | None


class Differentiated:
    """The derivatives of `function`, which takes a vector of the parameters `names`."""

    def __init__(self, function: Callable[[Array], Array], names: list[str]) -> None:
        self.names = names
        self._compiled = {order: Compiled(partial(_stacked, function, order)) for order in (1, 2)}

    def __call__(self, x: Array, order: int = 1) -> Derivatives:
        """Evaluate it at `x`, with derivatives up to the first or second `order`."""
        count, order = len(self.names), options.integer("order", order, 1, 2)
        rows = np.array(self._compiled[order](np.asarray(x, float, order="C")))
        second = rows[1 + count :].reshape(count, count, *rows.shape[1:]) if order == 2 else None
        return Derivatives(self.names, rows[0], rows[1 : 1 + count], second)


def _stacked(function: Callable[[Array], Array], order: int, x: Array) -> Array:
    """The value and then each derivative, along the first axis."""
    import jax

    def first_order(x: Array) -> Array:
        along = jax.vmap(
            lambda direction: jax.jvp(function, (x,), (direction,)), out_axes=(None, 0)
        )
        value, slopes = along(np.eye(len(x)))
        return xp.concatenate([value[None], slopes])

    if order == 1:
        return first_order(x)
    along = jax.vmap(lambda direction: jax.jvp(first_order, (x,), (direction,)), out_axes=(None, 0))
    rows, more = along(np.eye(len(x)))
    return xp.concatenate([rows, more[:, 1:].reshape(-1, *rows.shape[1:])])

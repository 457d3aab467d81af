"""Code that JAX cannot trace, inside code that it does, and branches that a batch may skip."""

import logging
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

import numpy as np

from ..arrays import Array, is_traced, xp
from .differences import differences, one_by_one, shortened

log = logging.getLogger("kids_emu")
_complete = ContextVar("complete", default=True)


def as_bits(x: Array) -> Any:
    """View doubles as pairs of 32-bit integers, which JAX passes whole in either precision."""
    if not is_traced(x):
        return x.view(np.uint32)
    import jax

    return jax.lax.bitcast_convert_type(x, np.uint32).reshape(*x.shape[:-1], -1)


def from_bits(bits: Any) -> Any:
    """Undo `as_bits`."""
    if isinstance(bits, np.ndarray):
        return np.ascontiguousarray(bits).view(float)
    import jax

    return jax.lax.bitcast_convert_type(bits.reshape(*bits.shape[:-1], -1, 2), np.float64)


def usual_path(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """Return `function` with NaN in place of whatever needs `called_back` or `rarely`."""

    def traced(x: Array) -> Array:
        token = _complete.set(False)
        try:
            return function(x)
        finally:
            _complete.reset(token)

    return traced


def called_back(
    function: Callable[[Array], Array],
    x: Array,
    size: int,
    steps: Callable[[Array], Array],
    bend: float = np.inf,
) -> Array:
    """Call a plain Python function on `x`, which JAX may be tracing, batching or differentiating.

    Parameters
    ----------
    function
        From shape (n,) to shape (size,). It must not use compiled code. Under JAX, an error in it
        gives NaN.
    x
        The point. Under JAX, one with a NaN is skipped, and gives NaN.
    steps
        From a point to the steps of the finite differences that give its first and second
        derivatives. A step of zero says that the function does not depend on that entry.
    bend
        The largest second difference over a step. One that has more is shortened.
    """
    if not is_traced(x):
        return function(x)
    if not _complete.get():
        return np.full(size, np.nan)
    orders: list[Any] = [
        function,
        *(partial(_derivative, n, function, steps, bend) for n in (1, 2)),
    ]
    return _differentiable(orders, (size,))(x)


def _derivative(order: int, function: Any, steps: Any, bend: float, x: Array) -> Array:
    found = shortened(one_by_one(function), x, steps(x), bend)
    return (
        found.slopes
        if order == 1
        else differences(one_by_one(function), x, found.steps, 2).curvatures
    )


def _differentiable(orders: list[Callable[[Array], Array]], shape: tuple[int, ...]) -> Any:
    """The first of `orders` as a JAX function, whose derivative is the next one."""
    import jax

    def on_host(bits: Any) -> Any:
        points = from_bits(np.asarray(bits))
        found = np.full((*points.shape[:-1], np.prod(shape)), np.nan)
        for index in np.ndindex(points.shape[:-1]):
            try:
                if not np.isnan(points[index]).any():
                    found[index] = np.ravel(orders[0](points[index]))
            except Exception as error:  # the caller meets it again, outside JAX
                log.debug("A function failed at %s: %r", points[index], error)
        return as_bits(found)

    @jax.custom_jvp
    def function(x: Any) -> Any:
        result = jax.ShapeDtypeStruct((2 * int(np.prod(shape)),), np.uint32)
        bits = jax.pure_callback(on_host, result, as_bits(x), vmap_method="expand_dims")
        return from_bits(bits).reshape(shape)

    @function.defjvp
    def along(primals: Any, tangents: Any) -> Any:
        (x,), (dx,) = primals, tangents
        if len(orders) == 1:
            raise TypeError(
                "A function that JAX cannot trace has derivatives to second order only."
            )
        jacobian = _differentiable(orders[1:], (*shape, len(x)))(x)
        return function(x), xp.nan_to_num(jacobian) @ dx

    return function


def rarely(needed: Any, costly: Callable[[], Array], usual: Array) -> Array:
    """Give `costly()` where `needed` is true, and otherwise `usual`.

    Unlike JAX's own branches, a batch in which no point needs `costly` does not compute it.
    """
    if not is_traced(needed):
        return costly() if needed else usual
    if not _complete.get():
        return xp.where(needed, np.nan, usual)
    import jax

    return jax.lax.cond(
        _any_in_batch()(needed), lambda: xp.where(needed, costly(), usual), lambda: usual
    )


@cache
def _any_in_batch() -> Any:
    import jax

    function = jax.custom_batching.custom_vmap(lambda flag: flag)
    function.def_vmap(lambda _size, _batched, flags: (function(flags.any(axis=0)), False))
    return function

"""A function that needs double precision, for a caller whose JAX is in single precision."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .functions import Compiled


def for_single_precision(value: Compiled, value_and_gradient: Compiled) -> Callable[[Any], Any]:
    """Wrap a scalar function so that JAX can jit, batch and differentiate it once.

    JAX would round a traced function to single precision as it transforms it, and the weights of
    a GP cancel to eight figures. So the compiled functions are called back.

    Parameters
    ----------
    value
        From shape (n,) to a scalar.
    value_and_gradient
        From shape (n,) to that scalar and then its gradient, of shape (1 + n,).
    """
    import jax

    def on_host(compiled: Compiled, size: int, x: Any) -> np.ndarray:
        points = np.array(x, float).reshape(-1, x.shape[-1])
        found = [compiled(point) for point in points]
        return np.array(found, np.float32).reshape(*x.shape[:-1], size)

    def called(compiled: Compiled, size: int, x: Any) -> Any:
        result = jax.ShapeDtypeStruct((size,), np.float32)
        host = partial(on_host, compiled, size)
        return jax.pure_callback(host, result, x, vmap_method="expand_dims")

    @jax.custom_jvp
    def function(x: Any) -> Any:
        return called(value, 1, x)[0]

    @function.defjvp
    def along(primals: Any, tangents: Any) -> Any:
        found = called(value_and_gradient, 1 + len(*primals), *primals)
        return found[0], found[1:] @ tangents[0]

    return function

"""The arrays of the models, and `xp`, through which one piece of code serves NumPy and JAX.

Each model is a pure function of one point. JAX traces it to compile a step, and gets batches and
derivatives from that trace. Given plain numbers, the same function runs at once on NumPy, which
suits start-up, CLASS's worker processes, and whatever a run fixes.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

# In a model, an `Array` or a `float` may also be the value by which JAX traces one.
Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
_PLAIN = frozenset({float, int, bool, np.ndarray, np.float64, np.bool_})


def is_traced(*values: object) -> bool:
    """Say whether any of `values`, or an item of a list or tuple among them, is JAX's."""
    for value in values:
        if type(value) not in _PLAIN and (
            is_traced(*value) if isinstance(value, list | tuple) else hasattr(value, "aval")
        ):
            return True
    return False


class _Namespace:
    """NumPy's functions, each of which turns to `jax.numpy` when an argument is traced."""

    def __init__(self, *path: str) -> None:
        self._path = path

    def __getattr__(self, name: str) -> Any:
        path = (*self._path, name)
        found: Any = reduce(getattr, path, np)
        if name == "linalg":
            found = _Namespace(name)
        elif callable(found) and not isinstance(found, type):
            found = _either(found, path)
        setattr(self, name, found)
        return found


def _either(plain: Any, path: tuple[str, ...]) -> Callable[..., Any]:
    def function(*arguments: Any, **options: Any) -> Any:
        if not is_traced(*arguments):
            return plain(*arguments, **options)
        import jax.numpy

        return reduce(getattr, path, jax.numpy)(*arguments, **options)  # type: ignore[operator]

    return function


xp = _Namespace()


def vector(*numbers: float) -> Array:
    """Put `numbers` into an array of shape (len(numbers),)."""
    return xp.asarray(numbers, dtype=float)


def elements(x: Array) -> Sequence[float]:
    """Take `x`, of shape (n,), apart into its n numbers, as `vector` puts them together."""
    # Indexing would give the gradient as a sum of padded arrays, of which XLA can lose one.
    return xp.unstack(x) if is_traced(x) else list(x)


def ndtr(x: Array) -> Array:
    """Compute the probability that a unit Gaussian lies below `x`, which may be traced."""
    return import_module("jax.scipy.special" if is_traced(x) else "scipy.special").ndtr(x)


def spline_matrix(nodes: Array, x: Array) -> Array:
    """Build the matrix that takes values at `nodes` to their cubic spline at `x`.

    Beyond the nodes the spline goes on as a straight line: a power law, in logarithms.

    Returns
    -------
    Array of shape (len(x), len(nodes)).
    """
    spline = CubicSpline(nodes, np.eye(len(nodes)))
    inside = np.clip(x, nodes[0], nodes[-1])
    return spline(inside) + (x - inside)[:, None] * spline(inside, 1)

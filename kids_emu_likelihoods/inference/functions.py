"""A run's own Python functions, in a form that JAX can trace, batch and differentiate."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
import scipy.stats

from ..arrays import Array, is_traced, vector, xp
from ..compiled.callbacks import called_back
from ..cosmology.interface import Values

STEP = 1e-4  # of finite differences, as a share of each argument's size


def call(function: Callable[..., float], arguments: Values, sizes: Values) -> float:
    """Call a function of numbers, such as a yaml's lambda, on arguments that may be traced.

    It is traced with JAX's `numpy` and `stats` in place of NumPy's and SciPy's. If that fails, as
    it does at an `if`, it is called back, and has derivatives by finite differences.

    Parameters
    ----------
    function
        It takes `arguments` as keywords.
    sizes
        The usual size of each argument that can come near zero, which sets its step.
    """
    if not is_traced(*arguments.values()):
        return function(**arguments)
    try:
        return xp.reshape(vector(_for_jax(function)(**arguments)), ())
    except Exception:  # of any kind, as the code is the user's
        floors = np.array([sizes.get(name, 0) for name in arguments]) + 1e-30

        def plain(x: Array) -> Array:
            return np.array([function(**dict(zip(arguments, x.tolist(), strict=True)))], float)

        return called_back(
            plain, vector(*arguments.values()), 1, lambda x: STEP * (abs(x) + floors)
        )[0]


def ln_density(distribution: Any, x: float) -> float:
    """Evaluate the log density of a frozen SciPy `distribution` at `x`, which may be traced."""
    if not is_traced(x):
        return distribution.logpdf(x)
    import jax.scipy.stats

    name, (low, high) = distribution.dist.name, distribution.support()
    if name in ("loguniform", "reciprocal") and not distribution.kwds.get("loc"):
        found = -xp.log(abs(x) * np.log(high / low))
    elif name in ("norm", "truncnorm", "beta", "gamma", "cauchy", "expon", "laplace", "t"):
        found = getattr(jax.scipy.stats, name).logpdf(x, *distribution.args, **distribution.kwds)
    else:
        width = float(np.ptp(distribution.interval(0.68)))
        found = call(lambda x: distribution.logpdf(x), {"x": x}, {"x": width})
    return xp.where((low <= x) & (x <= high), found, -np.inf)


def _for_jax(function: Any) -> Any:
    import jax.scipy.stats

    if not isinstance(function, FunctionType):
        return function
    swapped = {id(np): xp, id(scipy.stats): jax.scipy.stats}
    scope = {name: swapped.get(id(value), value) for name, value in function.__globals__.items()}
    copy = FunctionType(function.__code__, scope, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy

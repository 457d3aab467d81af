"""A run's own Python functions, in a form that JAX can trace, batch and differentiate."""

from collections.abc import Callable
from contextlib import suppress
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
import scipy.stats

from ..arrays import Array, is_traced, vector, xp
from ..compiled.arithmetic import is_arithmetic
from ..compiled.callbacks import called_back
from ..cosmology.interface import Values

STEP = 1e-4  # of finite differences, as a share of each argument's size
BEND = 1e-5  # the largest second difference over a step
# The distributions whose arguments mean the same in JAX as in SciPy.
ALIKE = ("norm", "truncnorm", "uniform", "beta", "gamma", "cauchy", "expon", "laplace", "t")
NODES = np.linspace(-20, 20, 20_001)  # σ


def call(function: Callable[..., float], arguments: Values, sizes: Values) -> float:
    """Call a function of numbers, such as a yaml's lambda, on arguments that may be traced.

    Plain arithmetic is traced, with JAX's `numpy` and `stats` in place of NumPy's and SciPy's. Any
    other function, or one that fails as an `if` does, is called back, and has derivatives by finite
    differences.

    Parameters
    ----------
    function
        It takes `arguments` as keywords.
    sizes
        The usual size of each argument that can come near zero, which sets its step.
    """
    if not is_traced(*arguments.values()):
        return function(**arguments)
    if is_arithmetic(function):
        with suppress(Exception):  # of any kind, as the code is the user's
            return _traced(function, arguments)
    floors = np.array([sizes.get(name, 0) for name in arguments]) + 1e-30

    def plain(x: Array) -> Array:
        return np.array([function(**dict(zip(arguments, x.tolist(), strict=True)))], float)

    x = vector(*arguments.values())
    return called_back(plain, x, 1, lambda x: STEP * (abs(x) + floors), BEND)[0]


def ln_density(distribution: Any, x: float) -> float:
    """Evaluate the log density of a frozen SciPy `distribution` at `x`, which may be traced."""
    if not is_traced(x):
        return distribution.logpdf(x)
    import jax.scipy.stats

    name, (low, high) = distribution.dist.name, distribution.support()
    if name in ("loguniform", "reciprocal") and not distribution.kwds.get("loc"):
        found = -xp.log(abs(x) * np.log(high / low))
    elif name in ALIKE:
        found = getattr(jax.scipy.stats, name).logpdf(x, *distribution.args, **distribution.kwds)
    else:
        width = float(np.ptp(distribution.interval(0.68)))
        found = call(lambda x: distribution.logpdf(x), {"x": x}, {"x": width})
    return xp.where((low <= x) & (x <= high), found, -np.inf)


def at_gaussian_quantile(distribution: Any, u: Array) -> Array:
    """Give the value of a SciPy `distribution` with the probability below it that N(0, 1) has at u.

    If `u` is traced, the value is interpolated.
    """
    if is_traced(u):
        return xp.interp(u, NODES, at_gaussian_quantile(distribution, NODES))
    tail = scipy.stats.norm.sf(abs(u))
    return np.where(u < 0, distribution.ppf(tail), distribution.isf(tail))


def _traced(function: Callable[..., float], arguments: Values) -> float:
    """Its value under JAX, with derivatives in forward mode.

    In reverse, a NaN in the branch that `np.where` does not take would spoil them.
    """
    import jax

    def of_vector(x: Array) -> float:
        given = dict(zip(arguments, x, strict=True))
        return xp.reshape(vector(_for_jax(function)(**given)), ())

    forward = jax.custom_jvp(of_vector)
    forward.defjvp(lambda x, dx: (forward(*x), jax.jacfwd(of_vector)(*x) @ dx[0]))
    return forward(vector(*arguments.values()))


def _ln_multivariate_normal(x: Any, mean: Any = None, cov: Any = 1) -> float:
    """As SciPy's, which reads `mean` and `cov` in its own way."""
    frozen = scipy.stats.multivariate_normal(mean, cov)
    whitened = (xp.asarray(x) - frozen.mean) @ frozen.cov_object.whiten(np.eye(frozen.dim))
    return frozen.logpdf(frozen.mean) - whitened @ whitened / 2


def _for_jax(function: Any) -> Any:
    import jax.scipy.stats

    if not isinstance(function, FunctionType):
        return function
    stats = {name: getattr(jax.scipy.stats, name) for name in ALIKE}
    stats["multivariate_normal"] = SimpleNamespace(logpdf=_ln_multivariate_normal)
    swapped = {id(np): xp, id(scipy.stats): SimpleNamespace(**stats)}
    scope = {name: swapped.get(id(value), value) for name, value in function.__globals__.items()}
    copy = FunctionType(function.__code__, scope, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy

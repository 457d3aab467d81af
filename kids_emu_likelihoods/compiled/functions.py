"""Compiling a pure function of one vector, in double precision and whatever the user's settings."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy as np

from ..arrays import Array
from .callbacks import as_bits, from_bits, usual_path

# Points at a time: few enough to stay in a processor's cache, or enough to fill a GPU.
BATCH = {"cpu": 32, "other": 1024}
# A larger constant is passed at each call, as copying it into the program would take seconds.
LARGEST_CONSTANT = 4_000_000  # bytes
# A step's matrices are too small to share, and under MPI idle threads take others' cores.
# The scheduler that saves memory also runs the operations in a plain sequence, which is quicker.
CPU_OPTIONS: dict[str, str | bool] = {
    "xla_cpu_multi_thread_eigen": False,
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
}

_compiling = ContextVar("compiling", default=True)


@contextmanager
def uncompiled() -> Iterator[None]:
    """Have the Cobaya components run on NumPy in this block, which is quicker for a few points."""
    token = _compiling.set(False)
    try:
        yield
    finally:
        _compiling.reset(token)


def is_compiling() -> bool:
    """Say whether steps are to be compiled, as they are outside `uncompiled`."""
    return _compiling.get()


class Compiled:
    """A pure function of a vector, compiled at its first call, and called with NumPy arrays.

    Parameters
    ----------
    function
        From an array of shape (n,) to an array of any fixed shape.
    complete
        If false, whatever would call back to Python or take a rare branch gives NaN, for the
        caller to compute. The program is then quicker to compile and to call, and can be cached.
    """

    def __init__(self, function: Callable[[Array], Any], *, complete: bool = True) -> None:
        self._function = function if complete else usual_path(function)
        self._one: Callable[[Array], Array] | None = None
        self._many: Callable[[Array], Array] | None = None

    def __call__(self, x: Array) -> Array:
        """Evaluate it at one point, a contiguous array of doubles."""
        if self._one is None:
            self._one = _compile(self._function, x.shape, _processor())
        return self._one(x)

    def batch(self, points: Array) -> Array:
        """Evaluate it at each row of `points`, on JAX's default device if that is a GPU."""
        import jax

        with _quietly():
            on_cpu = jax.default_backend() == "cpu"
        size = BATCH["cpu" if on_cpu else "other"]
        if self._many is None:
            device = _processor() if on_cpu else jax.devices()[0]
            self._many = _compile(jax.vmap(self._function), (size, points.shape[1]), device)
        # Every batch has one shape, so that it is compiled once.
        padded = np.pad(
            np.ascontiguousarray(points, float), ((0, -len(points) % size), (0, 0)), "edge"
        )
        parts = [self._many(padded[i : i + size]) for i in range(0, len(padded), size)]
        return np.concatenate(parts)[: len(points)]


@contextmanager
def _quietly() -> Iterator[None]:
    """Keep JAX's notes out of the log, whose level Cobaya sets for every package."""
    log = logging.getLogger("jax")
    level = log.level
    log.setLevel(level or logging.WARNING)
    try:
        yield
    finally:
        log.setLevel(level)


@cache
def _processor() -> Any:
    """A CPU device of our own, which runs in the caller's thread.

    JAX's own hands each call to another thread, which takes as long as a step's arithmetic. Only
    a global setting would change that.
    """
    import jax  # noqa: F401 (it quietens XLA's log)
    from jaxlib.xla_client import make_cpu_client

    client: Any = make_cpu_client(asynchronous=False, num_devices=1)
    return client.devices()[0]


def _compile(function: Callable[[Any], Any], shape: tuple[int, ...], device: Any) -> Any:
    import jax

    from .cache import persistent_cache

    place = jax.sharding.SingleDeviceSharding(device)
    with (
        _quietly(),
        jax.enable_x64(True),
        jax.numpy_rank_promotion("allow"),
        jax.disable_jit(False),
    ):
        traced = jax.make_jaxpr(function)(jax.ShapeDtypeStruct(shape, float))
        constants = list(traced.consts)
        large = [i for i, c in enumerate(constants) if np.asarray(c).nbytes > LARGEST_CONSTANT]
        passed = [jax.device_put(constants[i], place) for i in large]

        # The point comes as its bits, or JAX would round it to the caller's precision.
        def program(bits: Any, *given: Any) -> Any:
            known = dict(enumerate(constants)) | dict(zip(large, given, strict=True))
            return jax.core.eval_jaxpr(traced.jaxpr, list(known.values()), from_bits(bits))[0]

        staged = jax.jit(program, in_shardings=place, out_shardings=place)
        lowered = staged.lower(as_bits(np.zeros(shape)), *passed)
        with persistent_cache():
            executable = lowered.compile(CPU_OPTIONS if device.platform == "cpu" else None)
    return lambda x: np.asarray(executable(as_bits(x), *passed))

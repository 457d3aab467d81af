"""Regressors from rows of inputs to rows of outputs, behind one small interface."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from ...arrays import Array
from .committee import RULES, Committee
from .gp import GaussianProcess
from .network import Network
from .pico import Pico


class Regressor(Protocol):
    """A frozen dataclass of arrays. Those that know their errors also have `variance(x)`."""

    def __call__(self, x: Array) -> Array:
        """The prediction for one point, or for each row of `x`."""


Fitter = Callable[[Array, Array], Regressor]

FITTERS: Mapping[str, Fitter] = {
    "gp": GaussianProcess.fit,
    "zero_mean_gp": partial(GaussianProcess.fit, kernel="squared_exponential", order=-1),
    "pico": Pico.fit,
    "network": Network.fit,
    **{rule: partial(Committee.fit, rule=rule) for rule in RULES},
}
_TYPES = {kind.__name__: kind for kind in (GaussianProcess, Pico, Network, Committee)}


def store(value: Any, name: str, arrays: dict[str, Any]) -> Any:
    """Describe a regressor in JSON, and put its arrays into `arrays` under `name`."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    if isinstance(value, list):
        return [store(item, f"{name}.{i}", arrays) for i, item in enumerate(value)]
    if is_dataclass(value):
        parts = {
            f.name: store(getattr(value, f.name), f"{name}.{f.name}", arrays) for f in fields(value)
        }
        return {"type": type(value).__name__, **parts}
    return value


def restore(tree: Any, arrays: Mapping[str, Any]) -> Any:
    """The regressor that `store` described."""
    if isinstance(tree, list):
        return [restore(item, arrays) for item in tree]
    if not isinstance(tree, dict):
        return tree
    if "array" in tree:
        return arrays[tree["array"]]
    return _TYPES[tree["type"]](**{n: restore(t, arrays) for n, t in tree.items() if n != "type"})

"""Regressors from rows of inputs to rows of outputs, behind one small interface."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Protocol

from ...arrays import Array
from .committee import RULES, Committee
from .gp import GaussianProcess
from .network import Network
from .pico import Pico


class Regressor(Protocol):
    """A trained map from inputs to outputs, held in a frozen dataclass of arrays.

    Those that know their errors also have `variance(x)`.
    """

    def __call__(self, x: Array) -> Array:
        """Predict the outputs, of shape (..., outputs), at `x` of shape (..., inputs)."""


Fitter = Callable[[Array, Array], Regressor]

FITTERS: Mapping[str, Fitter] = {
    "gp": GaussianProcess.fit,
    "zero_mean_gp": partial(GaussianProcess.fit, kernel="squared_exponential", order=-1),
    "pico": Pico.fit,
    "network": Network.fit,
    **{rule: partial(Committee.fit, rule=rule) for rule in RULES},
}
TYPES = (GaussianProcess, Pico, Network, Committee)

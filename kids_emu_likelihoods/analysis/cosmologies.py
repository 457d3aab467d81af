"""Emulated cosmologies from keywords, one at a time or in batches."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..component import under_class_names
from ..cosmology.parameters import VARIES, equivalents
from ..errors import InputError
from ..numbers import FLOATS
from ..theories.evaluator import Evaluator, OutOfRange
from ..theories.sharing import aliases
from ..theories.trained_files import load_emulator

BATCH = 48  # points at a time, so that the work stays in the processor's cache


class Cosmologies:
    """Those of one `physics`, with parameters under CLASS's names or their aliases."""

    def __init__(self, physics: str) -> None:
        self.physics, self.emulator = physics, load_emulator(physics)
        inputs = {n for name in (*self.emulator.physics.inputs, "S8") for n in equivalents(name)}
        self._inputs = inputs | {alias for alias, name in aliases().items() if name in inputs}
        self._evaluators: dict[tuple, tuple[Evaluator, dict[str, str]]] = {}

    def __call__(self, params: Mapping[str, Any]) -> Any:
        """The `Cosmology` at one point."""
        evaluator, names = self._evaluator(params)
        try:
            point = evaluator({name: params[given] for given, name in names.items()})
        except OutOfRange as excess:
            raise InputError(f"The cosmology has {excess}.") from None
        return point and point.cosmology

    def map(self, function: Callable[[Any], Array], params: Mapping[str, Any]) -> Array:
        """`function` of the cosmology, or of each of them if any of `params` is an array."""
        if all(isinstance(value, FLOATS) for value in params.values()):
            return function(self(params))
        evaluator, names = self._evaluator(params)
        try:
            arrays = np.array(np.broadcast_arrays(*(params[given] for given in names)), float)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The parameters must be numbers, or arrays of one shape: {error}"
            ) from None
        table, results = arrays.reshape(len(arrays), -1).T, None
        for rows in batches(len(table)):
            point, served = evaluator.batch(columns(list(names.values()), table[rows]), len(rows))
            for values in table[rows][~served].tolist():
                # Taken alone, a point that is not served says what is wrong with it.
                self({**params, **dict(zip(names, values, strict=True))})
            found = function(point.cosmology)
            results = np.empty((len(table), *found.shape[1:])) if results is None else results
            results[rows] = found
        if results is None:
            raise InputError("The batch has no points.")
        return results.reshape(*arrays.shape[1:], *results.shape[1:])

    def varying(self, params: Mapping[str, Any]) -> list[str]:
        """Those of `params` that the emulator takes. Any others must agree with its settings."""
        return list(self._evaluator(params)[1])

    def _evaluator(self, params: Mapping[str, Any]) -> tuple[Evaluator, dict[str, str]]:
        """It, and CLASS's name for each parameter that varies."""
        key = tuple(name if name in self._inputs else (name, str(params[name])) for name in params)
        if key not in self._evaluators:
            given = {name: VARIES if name in self._inputs else v for name, v in params.items()}
            names = {name: aliases().get(name, name) for name in params if name in self._inputs}
            evaluator = Evaluator(under_class_names(given), self.physics, {}, power=True)
            self._evaluators[key] = evaluator, names
        return self._evaluators[key]


def batches(count: int) -> Iterator[np.ndarray]:
    """The rows of each batch. A lone row is repeated, or it would pass for a number."""
    for start in range(0, count, BATCH):
        rows = np.arange(start, min(start + BATCH, count))
        yield rows.repeat(2) if len(rows) == 1 else rows


def columns(names: list[str], table: Array) -> dict[str, Array]:
    return dict(zip(names, np.array(table.T[..., None], float), strict=True))

"""Emulated cosmologies from keywords, one at a time or in batches."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..component import aliases
from ..cosmology.parameters import VARIES
from ..errors import InputError
from ..numbers import FLOATS
from ..theories.evaluator import Evaluator, OutOfRange
from ..theories.trained_files import load_emulator

BATCH = 48  # points at a time, so that the work stays in the processor's cache


class Cosmologies:
    """Those of one `physics`, with parameters under CLASS's names or their aliases."""

    def __init__(self, physics: str) -> None:
        self.physics, self.emulator = physics, load_emulator(physics)
        self._evaluators: dict[tuple[str, ...], tuple[Evaluator, list[str]]] = {}

    def __call__(self, params: Mapping[str, Any]) -> Any:
        """The `Cosmology` at one point."""
        evaluator, names = self._evaluator(params)
        try:
            point = evaluator(dict(zip(names, params.values(), strict=True)))
        except OutOfRange as excess:
            raise InputError(f"The cosmology has {excess}.") from None
        return point and point.cosmology

    def map(self, function: Callable[[Any], Array], params: Mapping[str, Any]) -> Array:
        """`function` of the cosmology, or of each of them if any of `params` is an array."""
        if all(isinstance(value, FLOATS) for value in params.values()):
            return function(self(params))
        arrays = np.broadcast_arrays(*params.values())
        table, (evaluator, names) = np.reshape(arrays, (len(arrays), -1)).T, self._evaluator(params)
        results = None
        for rows in batches(len(table)):
            point, served = evaluator.batch(columns(names, table[rows]))
            for values in table[rows][~served[:, 0]]:
                self(dict(zip(params, values.tolist(), strict=True)))  # which says what is wrong
            found = function(point.cosmology)
            results = np.empty((len(table), *found.shape[1:])) if results is None else results
            results[rows] = found
        if results is None:
            raise InputError("The batch has no points.")
        return results.reshape(*arrays[0].shape, *results.shape[1:])

    def _evaluator(self, params: Mapping[str, Any]) -> tuple[Evaluator, list[str]]:
        if (key := tuple(params)) not in self._evaluators:
            names = [aliases().get(name, name) for name in key]
            if len(set(names)) < len(names):
                raise InputError(f"A parameter is given under two names: {', '.join(key)}.")
            settings = dict.fromkeys(names, VARIES)
            self._evaluators[key] = Evaluator(settings, self.physics, {}, power=True), names
        return self._evaluators[key]


def batches(count: int) -> Iterator[np.ndarray]:
    """The rows of each batch. A lone row is repeated, or it would pass for a number."""
    for start in range(0, count, BATCH):
        rows = np.arange(start, min(start + BATCH, count))
        yield rows.repeat(2) if len(rows) == 1 else rows


def columns(names: list[str], table: Array) -> dict[str, Array]:
    return dict(zip(names, np.array(table.T[..., None], float), strict=True))

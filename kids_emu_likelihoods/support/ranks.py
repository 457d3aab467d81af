"""Sharing batches of work among MPI ranks, while the first one alone decides what to do."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ..arrays import Array
from ..errors import InputError

Result = TypeVar("Result")


class Ranks:
    """The ranks of the MPI communicator `world`, or one process if that is `None`."""

    def __init__(self, world: Any) -> None:
        self.world, self.size = world, world.size if world else 1
        self._functions: list[Callable[[Array], Array]] = []

    def shared(self, function: Callable[[Array], Array]) -> Callable[[Array], Array]:
        """Wrap a function of rows so that each rank takes some. All must do so in one order."""
        self._functions.append(function)
        index = len(self._functions) - 1
        return function if self.size == 1 else lambda rows: self._divide(index, rows)

    def lead(self, work: Callable[[], Result]) -> Result:
        """Do `work` on the first rank while the others serve it. All get its result or error."""
        if self.size == 1:
            return work()
        if self.world.rank == 0:
            outcome = _attempt(work)
            self.world.scatter([None] * self.size)
        else:
            while task := self.world.scatter(None):
                self.world.gather(self._serve(*task))
            outcome = None
        return _unpack(self.world.bcast(outcome))

    def _divide(self, index: int, rows: Array) -> Array:
        task = self.world.scatter([(index, part) for part in np.array_split(rows, self.size)])
        results = map(_unpack, self.world.gather(self._serve(*task)))
        return np.vstack([part for part in results if part is not None])

    def _serve(self, index: int, rows: Array) -> Any:
        return _attempt(lambda: self._functions[index](rows) if len(rows) else None)


def _attempt(work: Callable[[], Any]) -> Any:
    """The result or the error, so that a failure on one rank leaves none waiting."""
    try:
        return work()
    except Exception as error:
        # Cobaya's errors cannot be rebuilt on another rank.
        return InputError(str(error)) if type(error).__name__ == "LoggedError" else error


def _unpack(outcome: Any) -> Any:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome

"""Resuming a seeded computation, by replaying it with the costly results read from a file."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .files import load_archive, save_archive

SAVE_EVERY = 30.0  # seconds
PIECE = 2.0  # seconds of work, which an interruption can lose


class Journal:
    """The results of functions of batches, in the order in which they were asked for.

    Parameters
    ----------
    file
        Where they are kept, if anywhere. Those that it holds are replayed for as long as the same
        points are asked for. A damaged file counts as empty.
    fewest
        The smallest batch to hand on, such as the number of MPI ranks.
    """

    def __init__(self, file: Path | None, fewest: int = 1) -> None:
        self.file, self._fewest, self._saved = file, fewest, time.monotonic()
        self._stored: dict[str, Array] = {}  # rows still to replay: a key, and then the result
        self._done: dict[str, list[Array]] = {}
        self._pieces: dict[str, int] = {}
        if file and file.exists():
            with suppress(InputError):
                self._stored = load_archive(file, "journal")[1]

    def kept(self, name: str, function: Callable[[Array], Array]) -> Callable[[Array], Array]:
        """Wrap `function`, which takes rows of shape (points, n) and gives a row for each."""
        return lambda points: self._call(name, function, points)

    def save(self) -> None:
        """Write the results so far."""
        parts = {name: [*self._done.get(name, [])] for name in (*self._done, *self._stored)}
        for name, rows in self._stored.items():
            parts[name].append(rows)
        if self.file and (arrays := {n: np.vstack(rows) for n, rows in parts.items() if rows}):
            save_archive(self.file, "journal", {}, arrays)
        self._saved = time.monotonic()

    def _call(self, name: str, function: Callable[[Array], Array], points: Array) -> Array:
        keys = np.nan_to_num(points) @ np.sqrt(2 + np.arange(points.shape[1]))
        done = self._done.setdefault(name, [])
        first, count = len(done), self._replay(name, function, points, keys)
        while count < len(points):
            size, start = self._pieces.get(name, self._fewest), time.monotonic()
            rows = slice(count, count := count + size)
            done.append(np.c_[keys[rows], function(points[rows])])
            if (now := time.monotonic()) - start < PIECE / 4 and count <= len(points):
                self._pieces[name] = 4 * size
            if now - self._saved > SAVE_EVERY:
                self.save()
        return np.vstack(done[first:])[:, 1:]

    def _replay(
        self, name: str, function: Callable[[Array], Array], points: Array, keys: Array
    ) -> int:
        """Take the stored results of the first of `points`, and say how many there are."""
        stored = self._stored.pop(name, np.empty((0, 1)))
        rows = stored[: len(points)]
        if not len(rows) or not np.allclose(rows[:, 0], keys[: len(rows)], 1e-13, 1e-9):
            return 0
        if not self._done[name]:
            # One result computed afresh shows a change in whatever the function reads.
            row = np.isfinite(rows).sum(axis=1).argmax()
            (again,) = function(points[row : row + 1])
            if again.shape != rows[row, 1:].shape or not np.allclose(
                again, rows[row, 1:], 1e-7, equal_nan=True
            ):
                return 0
        self._stored[name] = stored[len(rows) :]
        self._done[name].append(rows)
        return len(rows)

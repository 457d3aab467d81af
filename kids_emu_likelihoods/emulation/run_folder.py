"""CLASS runs that are not in their table yet, and whether another build's runs can join it."""

import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ..errors import InputError
from ..support.files import fingerprint
from ..support.runner import run_jobs
from .table import DERIVED, Run, Table, run_class

Params = dict[str, float]
Compute = Callable[[list[Params]], list[Run | str]]  # each point's run, or why it failed
# How far two compilations of one source may differ, as a fraction of each result.
TOLERANCES = {"linear P(k)": 2e-4, "non-linear boost": 5e-4, "a derived parameter": 1e-4}


@dataclass(frozen=True)
class RunFolder:
    """A folder with one file for each run. `empty` is a table with their build and settings."""

    path: Path
    empty: Table

    def compute(
        self, classy: ModuleType, points: Sequence[Params], **running: Any
    ) -> list[Run | str]:
        """Return the run at each of `points`, or why it failed. Finished runs are not repeated."""
        table = self.empty
        key = (table.build, table.extra_args, len(table.z), len(table.k))
        files = [self.path / f"{fingerprint(key, point)}.npz" for point in points]
        module = Path(str(classy.__file__))
        import_path = module.parents[1] if hasattr(classy, "__path__") else module.parent
        work, jobs = partial(_job, table, import_path), dict(zip(files, points, strict=True))
        failures = run_jobs(work, jobs, read=Table.load, **running)
        return [failures[f] if f in failures else Table.load(f).runs[0] for f in files]

    def of_other_builds(self, points: Sequence[Params]) -> list[Table]:
        """Return the runs at `points` that other builds left here, as a table for each build."""
        tables: dict[str | None, Table] = {}
        for _, one in self._contents():
            alike = one.extra_args == self.empty.extra_args and one.k.shape == self.empty.k.shape
            if alike and one.build != self.empty.build and one.runs[0].point in points:
                tables.setdefault(one.build, replace(one, runs=[])).runs.extend(one.runs)
        return list(tables.values())

    def remove(self, table: Table) -> None:
        """Delete the runs at the points of `table`, and the folder if it then has no others."""
        contents = self._contents()
        done = [file for file, one in contents if table.find(one.runs[0].point)]
        for file in done:
            file.unlink()
        if len(done) == len(contents):
            shutil.rmtree(self.path, ignore_errors=True)

    def _contents(self) -> list[tuple[Path, Table]]:
        contents = []
        for file in sorted(self.path.glob("[!.]*.npz")):
            with suppress(InputError):
                contents.append((file, Table.load(file)))
        return contents


def disagreement(table: Table, compute: Compute) -> str | None:
    """Compute a few of the table's runs again, and say how they differ, if they do."""
    stored = _spanning(table.runs)
    for old, new in zip(stored, compute([run.point for run in stored]), strict=True):
        if isinstance(new, str):
            return f"it fails at {old.point} ({new})"
        differences = (
            new.ln_linear - old.ln_linear,
            new.ln_boost - old.ln_boost,
            np.log([new.derived[name] / old.derived[name] for name in DERIVED]),
        )
        for (name, tolerance), difference in zip(TOLERANCES.items(), differences, strict=True):
            if (largest := np.abs(difference).max()) > tolerance:
                return f"{name} differs by {100 * largest:.2g}% at {old.point}"
    return None


def _spanning(runs: Sequence[Run]) -> list[Run]:
    """A few runs that between them reach the lowest and highest quarter of every parameter.

    A change to CLASS may act in a part of the range only, such as w < −1.
    """
    names = sorted({name for run in runs for name in run.point})
    values = np.array([[run.point.get(name, np.nan) for name in names] for run in runs])
    low, high = np.nanquantile(values, [0.25, 0.75], axis=0)
    reaches, chosen = np.hstack([values <= low, values >= high]), []
    while reaches.size:
        best = reaches.sum(axis=1).argmax()
        chosen.append(runs[best])
        reaches = reaches[:, ~reaches[best]]
    return chosen


def _job(empty: Table, import_path: Path, point: Params, file: Path) -> None:
    sys.path.insert(0, str(import_path))  # a process that was not forked imports classy anew
    replace(empty, runs=[run_class(point, empty.extra_args, empty.z, empty.k)]).save(file)

"""Filling a table with the CLASS runs that a design asks for."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..cosmology.background import Background
from ..cosmology.boltzmann import K_MAX, class_arguments, import_classy
from ..cosmology.interface import Grid
from ..cosmology.parameters import AMPLITUDES, fixed, without
from ..errors import InputError
from ..files import fingerprint
from ..runner import communicator, run_jobs
from .table import Table, redshifts, run_class, wavenumbers

log = logging.getLogger("kids_emu")
Point = dict[str, float]


def complete_table(
    path: Path, extra_args: Mapping[str, Any], points: Sequence[Point], **running: Any
) -> Table:
    """The table at `path`, extended by whichever of `points` it lacks and CLASS can compute.

    Each run is saved beside the table as it finishes, so an interrupted call resumes.
    """
    table = Table.load(path) if path.exists() else None
    if table and table.extra_args != extra_args:
        raise InputError(
            f"{path} holds runs with other extra_args: {table.extra_args}. Restore those, or "
            "give the config another name."
        )
    missing = [point for point in points if not (table and table.find(point))]
    if table and not missing:
        return table

    classy = import_classy()
    table = table or Table(
        classy.__version__, extra_args, redshifts(), wavenumbers(extra_args[K_MAX]), []
    )
    if table.class_version != classy.__version__:
        raise InputError(
            f"{path} holds runs of CLASS {table.class_version}, and this is {classy.__version__}. "
            "Install that version, or give the config another name."
        )
    for point in missing[:3]:
        _require_understood(classy, {**extra_args, **point})

    folder = path.with_suffix("").with_suffix(".runs")
    jobs = {folder / f"{fingerprint(table.class_version, extra_args, p)}.npz": p for p in missing}
    failures = run_jobs(partial(_save_run, replace(table, runs=[])), jobs, **running)
    if communicator().rank == 0:
        for file, reason in failures.items():
            log.warning("CLASS failed at %s: %s", jobs[file], reason)
        finished = [file for file in jobs if file.exists()]
        table = replace(table, runs=table.runs + [Table.load(f).runs[0] for f in finished])
        if finished:
            table.save(path)
        for file in finished:
            file.unlink()
        if not any(folder.glob("[!.]*")):
            shutil.rmtree(folder, ignore_errors=True)
    return table


def _save_run(empty: Table, point: Point, file: Path) -> None:
    replace(empty, runs=[run_class(point, empty.extra_args, empty.z, empty.k)]).save(file)


def _require_understood(classy: Any, args: Mapping[str, Any]) -> None:
    """Refuse settings that CLASS cannot read, or whose distances the emulator would get wrong."""
    cosmo, grid = classy.Class(), Grid(redshifts())
    cosmo.set(class_arguments(classy.Class, without(args, AMPLITUDES)) | {"output": "mPk"})
    try:
        cosmo.compute(["background"])
    except classy.CosmoSevereError as error:
        raise InputError(f"CLASS refuses these settings. {str(error).strip()}") from None
    except classy.CosmoComputationError:
        return
    ours = Background.from_params(fixed(args))
    ratios = [*cosmo.z_of_r(grid.z)[1] * ours.distances(grid)[1], cosmo.Omega_m() / ours.Omega_m]
    if not np.allclose(ratios, 1, atol=2e-4):
        raise InputError(
            "These settings change the expansion history beyond the emulator's background, "
            "which has matter, radiation, neutrinos of one mass, curvature and w0–wa dark energy."
        )

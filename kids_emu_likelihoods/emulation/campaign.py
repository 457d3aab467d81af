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
from ..cosmology.parameters import AMPLITUDES, fixed, without
from ..errors import InputError
from ..files import fingerprint
from ..runner import communicator, run_jobs
from .config import TrainingConfig
from .table import Table, redshifts, run_class, wavenumbers

log = logging.getLogger("kids_emu")
Point = dict[str, float]
# With a larger share of failures, the trained ranges would have holes.
FAILURES_TOLERATED = 0.1


def tables_for(
    plan: TrainingConfig, path: Path, **running: Any
) -> tuple[Table, dict[str, Table]] | None:
    """The training runs, and each region's held-out runs. Only the first MPI rank gets them."""
    designs = {
        (r, split): plan.points(r, split) for r, sizes in plan.sizes.items() for split in sizes
    }
    points = [point for design in designs.values() for point in design]
    table = complete_table(path, plan.physics.extra_args, points, **running)
    if communicator().rank > 0:
        return None
    runs = {}
    for (region, split), design in designs.items():
        runs[region, split] = found = [run for point in design if (run := table.find(point))]
        if len(found) < (1 - FAILURES_TOLERATED) * len(design):
            raise InputError(
                f"CLASS finished only {len(found)} of the {len(design)} {split} points of region "
                f"{region}. Narrow its ranges, or run again to retry the failed points."
            )
    training = [run for region in plan.sizes for run in runs[region, "train"]]
    held_out = {region: replace(table, runs=runs[region, "test"]) for region in plan.sizes}
    return replace(table, runs=training), held_out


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

    folder = path.with_name(path.name.removesuffix(".table.npz") + ".runs")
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
    """Refuse settings that CLASS cannot read, or that hide h or a density from the emulator."""
    cosmo = classy.Class()
    cosmo.set(class_arguments(classy.Class, without(args, AMPLITUDES)) | {"output": "mPk"})
    try:
        cosmo.compute(["background"])
    except classy.CosmoSevereError as error:
        raise InputError(f"CLASS refuses these settings. {str(error).strip()}") from None
    except classy.CosmoComputationError:
        return
    ours = Background.from_params(fixed(args))
    theirs = (cosmo.h(), cosmo.omega_b(), cosmo.Omega0_cdm() * cosmo.h() ** 2)
    if not np.allclose(theirs, (ours.h, ours.omega_b, ours.omega_cdm), atol=1e-5):
        raise InputError(
            "With these settings, CLASS works out h, omega_b or omega_cdm from other "
            "parameters. Give those three directly."
        )

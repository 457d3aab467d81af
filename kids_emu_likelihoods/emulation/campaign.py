"""Filling a table with the CLASS runs that a design asks for."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ..cosmology.background import Background
from ..cosmology.boltzmann import K_MAX, class_arguments, import_classy
from ..cosmology.builds import build_fingerprint
from ..cosmology.parameters import AMPLITUDES, fixed, without
from ..errors import InputError
from ..support.files import fingerprint
from ..support.runner import communicator
from .config import TrainingConfig
from .run_folder import Compute, Params, RunFolder, disagreement
from .table import Run, Table, redshifts, wavenumbers

log = logging.getLogger("kids_emu")
# With a larger share of failures, the trained ranges would have holes.
FAILURES_TOLERATED = 0.1


def tables_for(
    plan: TrainingConfig, path: Path, classy: ModuleType | None, **running: Any
) -> tuple[Table, dict[str, Table]] | None:
    """Gather the CLASS runs that `plan` asks for, computing those that the table at `path` lacks.

    `running` holds the options of `run_jobs`.

    Returns
    -------
    training, held_out
        The training runs, and each region's held-out runs. Other MPI ranks than the first get
        `None` in their place.
    """
    designs = {
        (r, split): plan.points(r, split) for r, sizes in plan.sizes.items() for split in sizes
    }
    points = [point for design in designs.values() for point in design]
    table = complete_table(path, plan.physics.extra_args, points, classy, **running)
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
    path: Path,
    extra_args: Mapping[str, Any],
    points: Sequence[Params],
    classy: ModuleType | None,
    **running: Any,
) -> Table:
    """Return the table at `path`, extended by whichever of `points` it lacks and CLASS can compute.

    Each run is saved beside the table as it finishes, so an interrupted call resumes. The
    module `classy` must give the runs that the table holds. It may be `None` if none is missing.
    """
    table = Table.load(path) if path.exists() else None
    if table and table.extra_args != extra_args:
        raise InputError(
            f"{path} holds runs with other extra_args: {table.extra_args}. Restore those, or "
            "give the config another name."
        )
    missing = [point for point in points if not (table and table.find(point))]
    if table and not (missing or classy):
        return table

    classy = classy or import_classy()
    for point in missing[:3]:
        _require_understood(classy, {**extra_args, **point})
    z, k = (table.z, table.k) if table else (redshifts(), wavenumbers(extra_args[K_MAX]))
    build = fingerprint(build_fingerprint(classy, extra_args), version("kids_emu_likelihoods"))
    empty = Table(classy.__version__, extra_args, z, k, [], build)
    folder = RunFolder(path.with_name(path.name.removesuffix(".table.npz") + ".runs"), empty)
    compute: Compute = partial(folder.compute, classy, **running)
    interrupted = folder.of_other_builds(missing)

    if table and table.build != build and (difference := disagreement(table, compute)):
        raise InputError(
            f"{path} holds runs of a CLASS ({table.class_version}) that this one "
            f"({Path(str(classy.__file__)).parent}) does not reproduce: {difference}. Point "
            "`path` at the CLASS that made them, or give the config another name to start a new "
            "table."
        )
    if table and not missing:
        return table

    runs = list(table.runs if table else [])
    for other in interrupted:
        if not disagreement(other, compute):
            runs += [run for run in other.runs if run.point in missing]
            missing = [point for point in missing if not other.find(point)]
    for point, result in zip(missing, compute(missing), strict=True):
        if isinstance(result, Run):
            runs.append(result)
        elif communicator().rank == 0:
            log.warning("CLASS failed at %s: %s", point, result)
    table = replace(empty, runs=runs)
    communicator().allgather(None)  # every rank has read the files
    if runs and communicator().rank == 0:
        table.save(path)
        folder.remove(table)
    return table


def _require_understood(classy: ModuleType, args: Mapping[str, Any]) -> None:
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

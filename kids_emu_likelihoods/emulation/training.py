"""From a config to a trained and validated emulator file."""

from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..runner import communicator
from .campaign import complete_table
from .config import TrainingConfig
from .power import PowerEmulator
from .table import Run
from .validation import Errors

# With more failures than this, the trained ranges would have holes.
FAILURES_TOLERATED = 0.1


def train(
    config: str | Path,
    output: str | Path | None = None,
    *,
    force: bool = False,
    workers: int | None = None,
    timeout: float = 600,
) -> PowerEmulator | None:
    """Train the emulator that the yaml file `config` describes, and save it to `output`.

    `NAME.yaml` keeps its CLASS runs in `NAME.table.npz`, and by default is trained into
    `NAME.npz`. Under MPI, only the first rank returns the emulator.
    """
    path = Path(config)
    plan = TrainingConfig.read(path)
    output, table_path = Path(output or path.with_suffix(".npz")), path.with_suffix(".table.npz")
    if output.resolve() in (path.resolve(), table_path.resolve()):
        raise InputError(f"{output} is an input of the training. Choose another output.")
    if output.exists() and not force:
        raise InputError(f"{output} exists. Choose another output, or replace it with --force.")

    designs = {(r, s): plan.points(r, s) for r, sizes in plan.sizes.items() for s in sizes}
    points = [point for design in designs.values() for point in design]
    extra_args = plan.physics.extra_args
    table = complete_table(table_path, extra_args, points, workers=workers, timeout=timeout)
    if communicator().rank > 0:
        return None

    runs: dict[tuple[str, str], list[Run]] = {}
    for (region, split), design in designs.items():
        runs[region, split] = found = [run for point in design if (run := table.find(point))]
        if len(found) < (1 - FAILURES_TOLERATED) * len(design):
            raise InputError(
                f"CLASS finished only {len(found)} of the {len(design)} {split} points of region "
                f"{region}. Narrow its ranges, or run again to retry the failed points."
            )
    training = [run for region in plan.sizes for run in runs[region, "train"]]
    emulator = PowerEmulator.fit(plan.physics, replace(table, runs=training))
    emulator.record["errors_percent"] = {
        region: Errors.measure(emulator, runs[region, "test"]).summary() for region in plan.sizes
    }
    emulator.save(output)
    return emulator

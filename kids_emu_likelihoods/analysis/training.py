"""From a config to a trained and validated emulator file."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from cobaya.component import ComponentNotInstalledError
from cobaya.log import NoLogging
from cobaya.model import Model
from cobaya.theories.classy import classy

from ..cosmology.boltzmann import K_MAX
from ..cosmology.parameters import AMPLITUDES, VARIES, equivalents, without
from ..emulation.campaign import tables_for
from ..emulation.config import KEYS, TrainingConfig
from ..emulation.power import PowerEmulator
from ..emulation.regressors import FITTERS, Fitter
from ..emulation.settings import EXTENT, implied_by
from ..emulation.table import Table, keep_held_out
from ..emulation.trained_files import load_emulator
from ..errors import InputError
from ..inference import priors
from ..inference.compression.problem import Draw
from ..inference.compression.surrogate import Surrogate
from ..inference.compression.training import TARGETS, Trainer
from ..inference.space import RunSpace
from ..plugin.theories import surrogates
from ..support import options
from ..support.files import atomic, require_free
from ..support.runner import job_options
from .runs import model_of, read_yaml, theory_options
from .validation import measure


def train(
    config: str | Path,
    output: str | Path | None = None,
    *,
    force: bool = False,
    workers: int | None = None,
    timeout: float = 600,
) -> dict[str, Any] | None:
    """Train what the yaml file `config` describes, and return the record of the saved file.

    `NAME.yaml` keeps its CLASS runs in `NAME.table.npz`, and by default is trained into
    `NAME.npz`. Under MPI, only the first rank returns the record.

    Parameters
    ----------
    output
        The trained file.
    force
        Whether to replace it if it exists.
    workers
        The number of CLASS runs at a time: by default one for each core, or for each MPI rank.
    timeout
        The limit on one CLASS run, in seconds.
    """
    path = Path(config)
    output, table_path = Path(output or path.with_suffix(".npz")), path.with_suffix(".table.npz")
    if output.resolve() in (path.resolve(), table_path.resolve()) or output.is_dir():
        raise InputError(f"{output} cannot be the trained file. Choose another output.")
    require_free(output, force=force)
    require_free(table_path, force=True)
    running = job_options(workers, timeout)

    content = read_yaml(path)
    try:
        given = options.mapping(
            "the config", content, (*KEYS, "run", "path", "target", "regressor")
        )
        target = options.choice("target", given.pop("target", "power"), ("power", *TARGETS))
        regressor = options.choice("regressor", given.pop("regressor", "gp"), FITTERS)
        run = read_yaml(path.parent / str(given.pop("run"))) if "run" in given else None
        if build := given.pop("path", None):
            build = build if build == "global" else str(path.parent / Path(str(build)).expanduser())
        build = build or (theory_options(run).get("path") if run else None)
        module = _classy(build, run.get("packages_path") if run else None)
        if run:
            given = _completed(given, run, output, target, build)
        elif target != "power":
            raise InputError(f"`target: {target}` needs `run`, a yaml file with the likelihood.")
        plan = TrainingConfig.parse(path.stem, given)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

    if (tables := tables_for(plan, table_path, module, **running)) is None:
        return None

    training, held_out = tables
    with atomic(output) as file:
        emulator = PowerEmulator.fit(
            plan.physics, training, FITTERS[regressor if target == "power" else "gp"]
        )
        record = emulator.record | {"target": target, "regressor": regressor}
        record["errors"] = measure(emulator, held_out)
        replace(emulator, record=record).save(file)
        if run and target != "power":
            trained = _surrogates(run, file, training, target, FITTERS[regressor])
            record["rms_chi2_error"] = {name: s.rms_error for (name, _), s in trained.items()}
            replace(emulator, record=record).save(file)
            surrogates.add_to(file, {key: surrogate for (_, key), surrogate in trained.items()})
        keep_held_out(file, held_out)
    return record


def _classy(build: str | None, packages_path: str | None) -> ModuleType | None:
    """The classy that a theory with `path: build` uses. Without a `build` there may be none."""
    try:
        with NoLogging(logging.CRITICAL):
            info = {"path": build, "ignore_obsolete": True}
            return classy(info, packages_path=packages_path).classy_module
    except ComponentNotInstalledError as error:
        if build:
            raise InputError(f"`path: {build}` gives no compiled CLASS. {error}") from None
        return None


def _completed(
    given: dict[str, Any], run: Mapping[str, Any], output: Path, target: str, build: str | None
) -> dict:
    """A config, with the CLASS settings and ranges that it leaves out taken from `run`."""
    theory_given = without(theory_options(run), ["outside"])
    theory_given["path"] = build
    if Path(str(theory_given.get("physics"))).name == output.name:
        del theory_given["physics"]  # the run is written for the file that is to be trained
    model = model_of(run, "CLASS", **theory_given)
    (theory,) = model.theory.values()
    if target != "power" and not _compressible(model, theory):
        raise InputError("The run has no likelihood that can be emulated. Choose `target: power`.")
    shear = all(hasattr(terms, "lensing_bands") for terms in _compressible(model, theory).values())
    if target == "band_powers" and not shear:
        raise InputError("`target: band_powers` is for cosmic shear alone. Choose `target: moped`.")
    settings = theory.settings(model)
    if theory.physics:
        settings |= implied_by(load_emulator(theory.physics).physics, settings)

    points = [theory.translated(point) for point in priors.probes(model, theory)]
    ranges = {
        name: [min(p[name] for p in points), max(p[name] for p in points)] for name in points[0]
    }
    ranges = {name: [float(f"{x:.8g}") for x in limits] for name, limits in ranges.items()}
    ranges = {name: limits for name, limits in ranges.items() if settings[name] is VARIES}
    for name in AMPLITUDES:
        if name in settings and name not in ranges:
            ranges[name] = sorted([0.9 * float(settings[name]), 1.1 * float(settings[name])])
    if bounded := [name for name in theory.bounded if name in AMPLITUDES]:
        ranges = without(ranges, AMPLITUDES) | {bounded[0]: list(theory.bounded[bounded[0]])}

    regions = options.mapping("regions", given.get("regions")).values()
    chosen = [given.get("ranges"), *(options.mapping("a region", r).get("ranges") for r in regions)]
    named = [
        n for each in chosen for name in options.mapping("ranges", each) for n in equivalents(name)
    ]
    own_args = options.mapping("extra_args", given.get("extra_args"))
    unset = [name for name in EXTENT if name != K_MAX or theory.physics is None]
    varied = [n for name in ranges for n in equivalents(name)]
    return given | {
        "extra_args": without(settings, [*unset, *varied, *named]) | own_args,
        "ranges": without(ranges, [*named, *own_args])
        | options.mapping("ranges", given.get("ranges")),
    }


def _compressible(model: Model, theory: Any) -> dict[Any, Any]:
    able = [like for like in model.likelihood.values() if hasattr(like, "compressible")]
    return {like: terms for like in able if (terms := like.compressible(theory))}


def _surrogates(
    run: Mapping[str, Any], file: Path, table: Table, target: str, fit: Fitter
) -> dict[tuple[str, str], Surrogate]:
    """By each likelihood's name and key. The new P(k) emulator in `file` finds the posterior."""
    bounds = theory_options(run).get("bounds")
    model = model_of(run, "Emulator", physics=str(file), bounds=bounds, outside="reject")
    (theory,) = model.theory.values()
    runs = [Draw(table.cosmology(one), table.values(one), 0) for one in table.runs]
    trained = {}
    for likelihood, terms in _compressible(model, theory).items():
        space = RunSpace(model, theory, likelihood, theory.evaluator)
        trainer = Trainer(terms, space, theory.evaluator.cosmological)
        trained[str(likelihood), terms.key] = trainer.on_class(
            target, fit, likelihood.input_params, runs
        )
    return trained

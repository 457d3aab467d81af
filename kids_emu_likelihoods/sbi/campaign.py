"""Running many simulations, so that an interruption loses none that were saved."""

import json
import zlib
from collections.abc import Mapping
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..cosmology.boltzmann import import_classy
from ..cosmology.builds import build_fingerprint
from ..emulation.trained_files import trained_file
from ..errors import InputError
from ..support.files import checksum, fingerprint, load_archive, save_archive
from ..support.runner import run_jobs
from ..surveys.analytic_nz import table_file
from .config import Config
from .footprint import MAPS
from .galaxies import depth_tables
from .learned import A_IA
from .prior import Prior
from .simulator import DEFAULTS, Simulator

# Pixels for each job. A job is a second or two, or one simulation if that takes longer.
BATCH = 1_300_000


def simulator_of(config: Config) -> Simulator:
    """Return the simulator of a config's survey, cached so that forked jobs inherit it."""
    return _simulator(json.dumps(config.survey), _survey_key(config.survey))


def simulate_one(config: Config, x: Array, label: str, index: int = 0) -> Array:
    """Simulate the survey once, with the same result whichever process runs it.

    Parameters
    ----------
    x
        The parameters in the order of `config.ranges`, of shape (parameters,).
    label, index
        The name of a set of simulations and the place in it, which seed this one with
        `config.seed`.

    Returns
    -------
    The pseudo-C_ℓ, of shape (pairs × bands,).
    """
    seed = [config.seed, zlib.crc32(label.encode()), index]
    prior = Prior(config)
    return simulator_of(config)(prior.cosmology(x), prior.values(x)[A_IA], seed)


def simulate(config: Config, points: Array, label: str, folder: Path, **running: Any) -> Array:
    """Simulate the survey at many points in parallel, reusing the batches saved in `folder`.

    Parameters
    ----------
    points
        The parameters in the order of `config.ranges`, of shape (simulations, parameters).
    label
        The name of this set of simulations, which enters their seeds and file names.
    **running
        `workers`, and `timeout` in seconds, for `run_jobs`.

    Returns
    -------
    The pseudo-C_ℓ, of shape (simulations, pairs × bands).
    """
    pixels = 12 * simulator_of(config).footprint.nside ** 2
    size = 1 if config.theory == "CLASS" else min(max(BATCH // pixels, 1), 100)
    physics = checksum(trained_file(config.physics))
    key = [version("kids_emu_likelihoods"), config.theory, physics, config.fixed, config.seed]
    key += [list(config.ranges), _survey_key(config.survey)]
    if config.theory == "CLASS":
        key.append(build_fingerprint(import_classy()))
    jobs = {}
    for start in range(0, len(points), size):
        batch = points[start : start + size]
        name = fingerprint(key, start, [f"{number:.9g}" for number in batch.ravel()])
        jobs[folder / f"{label}-{name}.npz"] = (start, batch)
    failures = run_jobs(partial(_job, config, label), jobs, read=_spectra, label=label, **running)
    if failures:
        raise InputError(
            f"{len(failures)} batches of simulations did not finish. The first: "
            f"{next(iter(failures.values()))}. The same command tries those again."
        )
    return np.vstack([_spectra(file) for file in jobs])


def _spectra(file: Path) -> Array:
    return load_archive(file, "simulations")[1]["spectra"]


def _job(config: Config, label: str, job: tuple[int, Array], file: Path) -> None:
    start, points = job
    spectra = [simulate_one(config, x, label, index) for index, x in enumerate(points, start)]
    metadata = {"params": list(config.ranges), "start": start}
    save_archive(file, "simulations", metadata, {"points": points, "spectra": spectra})


def _survey_key(survey: Mapping[str, Any]) -> str:
    given = DEFAULTS | dict(survey)
    files = [Path(given[name]) for name in MAPS if given[name]] + [table_file(given["nz"])]
    files += [file for row in depth_tables(given) for file in row]
    return fingerprint(
        given, [_checksum(f, f.stat().st_mtime_ns) for f in files if f and f.is_file()]
    )


@lru_cache(maxsize=256)
def _checksum(file: Path, _modified: int) -> str:
    return checksum(file)


@lru_cache(maxsize=2)
def _simulator(survey: str, _key: str) -> Simulator:
    return Simulator(json.loads(survey))

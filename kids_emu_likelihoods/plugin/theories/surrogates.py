"""Finding a likelihood's surrogate: in the trained file, in the cache, or by training it."""

import logging
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ...emulation.regressors import TYPES
from ...errors import InputError
from ...inference.compression.moped import Compression
from ...inference.compression.problem import Compressible
from ...inference.compression.region import Region
from ...inference.compression.surrogate import Surrogate
from ...inference.compression.targets import BandPowers, Coefficients, LogLikelihood
from ...inference.compression.training import Trainer
from ...inference.space import RunSpace
from ...support.files import (
    cache_folder,
    extend_archive,
    fingerprint,
    load_archive,
    restore,
    save_archive,
    store,
)

STORED = (*TYPES, Surrogate, Region, Compression, Coefficients, BandPowers, LogLikelihood)


def stored_in(file: Path) -> dict[str, Surrogate]:
    """Load the surrogates in a trained file, by their likelihood's key."""
    metadata, arrays = load_archive(file, "emulator")
    return restore(metadata.get("surrogates", {}), arrays, STORED)


def add_to(file: Path, surrogates: dict[str, Surrogate]) -> None:
    """Put surrogates into a trained file."""
    arrays: dict[str, Any] = {}
    extend_archive(
        file, "emulator", {"surrogates": store(surrogates, "surrogates", arrays)}, arrays
    )


def serves(surrogate: Surrogate, model: Compressible, space: RunSpace, nuisance: list[str]) -> bool:
    """Say whether a stored `surrogate` is valid for this run.

    Each parameter that it depends on must be one of its inputs, or be fixed as in its training.
    `nuisance` names the likelihood's own parameters.
    """
    learned = nuisance if isinstance(surrogate.target, LogLikelihood) else model.nonlinear
    points = [
        space(space.start),
        space(space.start + (space.mean - space.start) / 1e3 + space.sigma / 1e6),
    ]
    return all(
        name in draw.values
        if name in surrogate.inputs
        else np.isclose(draw.values.get(name, 0), surrogate.fixed.get(name, 0), 1e-12, 0)
        for draw in points
        if draw
        for name in {*learned, *surrogate.inputs, *surrogate.fixed}
    )


def cached(
    model: Compressible, space: RunSpace, *, plain: bool, context: Any, log: logging.Logger
) -> Surrogate:
    """Load the surrogate of `model` from the cache, or train it on the P(k) emulator.

    Parameters
    ----------
    model, space
        The likelihood, and the prior over which it is trained.
    plain
        Whether to use plain MOPED, as `compression: moped` asks.
    context
        Whatever else the surrogate depends on, which goes into the cache's key.
    """
    key = fingerprint(version("kids_emu_likelihoods"), model.key, space.key, plain, context)
    file = cache_folder() / "surrogates" / f"{key}.npz"
    with suppress(InputError):  # it is missing or damaged, and either way can be made again
        metadata, arrays = load_archive(file, "surrogate")
        return restore(metadata["surrogate"], arrays, STORED)
    log.info("Training on the P(k) emulator, once. The result is kept in %s", file)
    surrogate = Trainer(model, space, space.evaluator.cosmological).on_emulator(plain=plain)
    arrays = {}
    try:
        save_archive(
            file, "surrogate", {"surrogate": store(surrogate, "surrogate", arrays)}, arrays
        )
    except OSError as error:
        log.warning("The surrogate could not be kept, so the next run trains it again: %s", error)
    return surrogate

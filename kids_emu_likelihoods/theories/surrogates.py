"""Finding a likelihood's surrogate: in the trained file, in the cache, or by training it."""

import logging
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from ..compression.moped import Compression
from ..compression.problem import Compressible
from ..compression.region import Region
from ..compression.surrogate import Surrogate
from ..compression.targets import BandPowers, Coefficients, LogLikelihood
from ..compression.training import Trainer
from ..emulation.regressors import TYPES
from ..errors import InputError
from ..files import extend_archive, fingerprint, load_archive, restore, save_archive, store
from ..surveys.releases import cache_folder
from .space import RunSpace

STORED = (*TYPES, Surrogate, Region, Compression, Coefficients, BandPowers, LogLikelihood)


def stored_in(file: Path) -> dict[str, Surrogate]:
    """The surrogates in a trained file, by their likelihood's key."""
    metadata, arrays = load_archive(file, "emulator")
    return restore(metadata.get("surrogates", {}), arrays, STORED)


def add_to(file: Path, surrogates: dict[str, Surrogate]) -> None:
    """Put surrogates into a trained file."""
    arrays: dict[str, Any] = {}
    extend_archive(
        file, "emulator", {"surrogates": store(surrogates, "surrogates", arrays)}, arrays
    )


def serves(surrogate: Surrogate, model: Compressible, space: RunSpace, nuisance: list[str]) -> bool:
    """Whether each parameter that the surrogate would learn is an input, or is as in training."""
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
    """The surrogate trained on the P(k) emulator. `context` is whatever else it depends on."""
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

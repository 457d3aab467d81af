"""The start-up check that an emulator is fit for a Cobaya run's own likelihoods."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from cobaya.model import Model, as_requirement_list

from ...cosmology.interface import Point
from ...emulation.accuracy import (
    LARGEST_SHIFT,
    HeldOut,
    ShearResiduals,
    cached_shear_shift,
    largest_shift,
)
from ...emulation.evaluator import DISTANCES, FROM_POWER, POWER
from ...emulation.trained_files import trained_file
from ...errors import InputError
from ...inference import priors
from ...lensing.model import ShearModel
from ..hooks import standing_at


def require_fine_enough(theory: Any, model: Model) -> None:
    """Log how far the error of the emulator `theory` moves the posterior, and refuse too much.

    A simulated survey is never refused: its data carry the same error, which cancels.
    """
    evaluator = theory.evaluator
    inputs = dict(model.parameterization.to_input(priors.reference(model)))
    served = model.provider.requirement_providers.get("Pk_grid") is theory
    likelihoods = list(model.likelihood.values())
    shear = [one for one in likelihoods if isinstance(getattr(one, "model", None), ShearModel)]
    others = [one for one in likelihoods if one not in shear and _feels_error(one, theory, model)]
    file, emulator = trained_file(evaluator.physics), evaluator.emulator

    def shift_of(some: list[Any]) -> float:
        if not (some and served):
            return 0.0
        nuisance = {name: inputs[name] for one in some for name in one.input_params}
        vector = ShearResiduals([one.model for one in some], nuisance, _widths(model, nuisance))
        data = [one.identity for one in some]
        return cached_shear_shift(file, emulator, vector, evaluator.settings, data)

    def chi2_of_others(point: Point) -> float:
        model.provider.set_current_input_params(inputs)
        with standing_at(theory, {"point": point}):
            return sum(_chi2(one, inputs) for one in others)

    measured = [one for one in shear if not one.is_simulated]
    bound = largest_shift(HeldOut(emulator, file), chi2_of_others) if others else 0.0
    shift = np.hypot(shift_of(measured), bound)
    if shift > LARGEST_SHIFT:
        raise InputError(
            f"The {emulator.physics.name} emulator is too coarse for these data: by its held-out "
            f"CLASS runs, its error would move a parameter by about {shift:.2g}σ, and the limit is "
            f"{LARGEST_SHIFT}σ. Use kids_emu_likelihoods.CLASS, or train an emulator on narrower "
            "ranges or more points with `kids-emu train`."
        )
    if measured or others:
        theory.mpi_info("The emulator's error is expected to shift the posterior by %.2gσ.", shift)
    if served and len(measured) < len(shear):
        theory.mpi_info(
            "The emulator's error would shift the posterior by %.2gσ, if these data were real.",
            np.hypot(shift_of(shear), bound),
        )


def _feels_error(likelihood: Any, theory: Any, model: Model) -> bool:
    """Say whether `likelihood` uses an emulated product, and no theory but `theory`."""
    if hasattr(likelihood, "learned"):  # it takes only parameters, whatever it asks for
        return False
    names = {one.name for one in as_requirement_list(likelihood.get_requirements())}
    names = (names | likelihood.input_params_extra).difference(model.input_params)
    emulated = {*POWER, *FROM_POWER, *(DISTANCES if theory.evaluator.emulator.departure else ())}
    only_ours = all(model.provider.requirement_providers.get(name) is theory for name in names)
    return only_ours and not emulated.isdisjoint(map(theory.translate_param, names))


def _chi2(likelihood: Any, inputs: Mapping[str, float]) -> float:
    params = {name: inputs[name] for name in likelihood.input_params}
    computed = likelihood.check_cache_and_compute(params, cached=False)
    return -2 * likelihood.current_logp if computed else np.inf


def _widths(model: Model, nuisance: Mapping[str, float]) -> dict[str, float]:
    """The σ of each varying parameter's prior. One that a function defines counts as free."""
    sampled = dict(zip(model.parameterization.sampled_params(), model.prior.pdf, strict=True))
    constants = model.parameterization.constant_params()
    return {
        name: float(np.ptp(sampled[name].ppf([0.16, 0.84])) / 2) if name in sampled else 1.0
        for name in nuisance
        if name not in constants
    }

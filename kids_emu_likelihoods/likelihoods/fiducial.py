"""The emulated cosmology that simulated data are made from, and real data are checked against."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import options
from ..component import under_class_names
from ..cosmology.parameters import equivalents
from ..errors import InputError
from ..lensing.model import ShearModel
from ..theories.evaluator import Evaluator, OutOfRange

PHYSICS = "hmcode2016"
TRUTH = {"S8": 0.76, "omega_cdm": 0.12, "omega_b": 0.0224, "h": 0.7, "n_s": 0.965}
PLAUSIBLE = (0.1, 10)  # the data's amplitude over the fiducial model's


def fiducial(truth: Mapping[str, Any], physics: str = PHYSICS) -> tuple[Any, dict[str, float]]:
    """The `Cosmology` with the parameters `truth` and usual values of the rest, and all those."""
    given = {n: options.number(f"truth: {n}", v) for n, v in under_class_names(truth).items()}
    given = {n: v for n, v in TRUTH.items() if given.keys().isdisjoint(equivalents(n))} | given
    try:
        point = Evaluator(given, physics, {}, power=True)({})
    except OutOfRange as excess:
        raise InputError(f"`truth` has {excess}. Move it inside.") from None
    except InputError as error:
        raise InputError(str(error).replace("`params`", "`truth`")) from None
    assert point
    return point.cosmology, given


def require_plausible(model: ShearModel) -> None:
    """Refuse data that no cosmology would fit, as those in a wrong unit."""
    cosmology = fiducial({})[0]
    if not model.survey.data.any() or model.limber.z[-1] > cosmology.emulator.grid.z[-1]:
        return
    prediction = np.atleast_2d(model.prediction(model.prepare(cosmology), {}))[0]
    signal, data = model.whitening @ prediction, model.whitening @ model.survey.data
    amplitude, error = signal @ data / (signal @ signal), (signal @ signal) ** -0.5
    if error > 100:
        raise InputError(
            f"The errors in {model.survey.name} are so large that it could detect no lensing. "
            "Check that it holds the covariance and not its inverse or the correlations, and ξ± "
            "or C_ℓ with no factor such as θ or ℓ²."
        )
    if not PLAUSIBLE[0] - 5 * error < amplitude < PLAUSIBLE[1] + 5 * error:
        raise InputError(
            f"The signal in {model.survey.name} is {amplitude:.2g} times that of the usual "
            "cosmology. Check the unit of its angles (`theta_unit`), and that it holds ξ± or "
            "C_ℓ with no factor such as θ or ℓ²."
        )

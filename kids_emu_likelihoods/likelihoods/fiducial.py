"""The emulated cosmology that simulated data are made from, and real data are checked against."""

from collections.abc import Mapping
from typing import Any

from .. import options
from ..component import under_class_names
from ..cosmology.parameters import equivalents
from ..errors import InputError
from ..theories.evaluator import Evaluator, OutOfRange

PHYSICS = "hmcode2016"
TRUTH = {"S8": 0.76, "omega_cdm": 0.12, "omega_b": 0.0224, "h": 0.7, "n_s": 0.965}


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

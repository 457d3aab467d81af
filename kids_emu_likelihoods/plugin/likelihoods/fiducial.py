"""The cosmology that simulated data are made from, and that real data are checked against."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from cobaya.model import Model
from cobaya.theories.camb import CAMB
from cobaya.theories.cosmo import BoltzmannBase

from ...cosmology import names
from ...cosmology.interface import Cosmology, Grid
from ...cosmology.neutrinos import implied_neutrinos
from ...cosmology.parameters import MASSES, VARIES, equivalents, fixed, without
from ...emulation.evaluator import Evaluator, OutOfRange
from ...emulation.settings import matching_physics
from ...emulation.trained_files import load_emulator
from ...errors import InputError
from ...support import options
from ..component import under_class_names
from ..theories.base import CosmologyTheory
from ..theories.emulator import Emulator
from ..theories.stock import computed_by, in_camb_names, settings_of
from .products import K_MAX

PHYSICS = "hmcode2016"
TRUTH = {"S8": 0.76, "omega_cdm": 0.12, "omega_b": 0.0224, "h": 0.7, "n_s": 0.965}
# For a trained file that varies these, and has no default of its own.
USUAL = {"log10T_heat_hmcode": 7.8, "c_min": 3.13, "w0_fld": -1, "wa_fld": 0, "mnu": 0.06}
Truth = tuple[Cosmology, dict[str, float]]  # with its parameters, under CLASS's names


def fiducial(
    truth: Mapping[str, Any], physics: str = PHYSICS, held: Mapping[str, float] | None = None
) -> Truth:
    """Emulate a fiducial cosmology, and return it with its parameters under CLASS's names.

    Parameters
    ----------
    truth
        The parameters that the user chose.
    physics
        The name or path of the trained file.
    held
        Values for parameters that `truth` lacks. Any others have their usual values.
    """
    trained = load_emulator(physics).physics
    middles = {name: sum(trained.hull[name]) / 2 for name in trained.inputs}
    usual = _over(TRUTH | USUAL, middles)
    usual = without(usual, [name for one in trained.defaults for name in equivalents(one)])
    usual = _over(held or {}, usual)
    given = _completed(truth, _taken_by(physics, usual))
    remedy = "To simulate with other physics, name it under `simulate`."
    try:
        point = Evaluator(given, physics, {}, power=True)({})
    except OutOfRange as excess:
        raise InputError(f"`truth` has {excess}. Move it inside. {remedy}") from None
    except InputError as error:
        message = str(error).replace("`params`", "`truth`").replace("this run", "`truth`")
        raise InputError(f"{message} {remedy}") from None
    assert point
    return point.cosmology, given


def fiducial_of_run(
    truth: Mapping[str, Any], physics: str | None, model: Model, z_max: float
) -> Truth:
    """Compute the fiducial cosmology of a Cobaya `model`, with P(k,z) up to `z_max`.

    Unless `physics` is named, the run's own is used, with whatever the run holds fixed beyond
    the parameters of `TRUTH`. It is emulated wherever a trained file has that physics, so that
    the data stay the same when the theory's name is swapped.
    """
    theories = [one for one in model.theory.values() if isinstance(one, BoltzmannBase)]
    theory: Any = max(theories, key=lambda one: isinstance(one, Emulator), default=None)
    if ours := isinstance(theory, CosmologyTheory):
        truth = under_class_names(truth, theory.renames)
    if physics:
        return fiducial(truth, physics)
    if not theory:
        raise InputError("The run has no Boltzmann theory. Name a `physics` under `simulate`.")
    settings = theory.settings(model) if ours else settings_of(theory, model)
    physics = theory.physics if ours else None
    held = without(fixed(settings), [name for one in TRUTH for name in equivalents(one)])
    if isinstance(theory, Emulator):
        return fiducial(truth, physics or matching_physics(settings), held)
    if physics := _emulated_physics(settings, physics):
        return fiducial(truth, physics, held)

    if ours:
        settings = _over(settings, theory.implied_settings())
    massive = any(settings.get(name) is VARIES for name in MASSES)
    implied = theory.implied_settings() if ours else {}
    usual = without(TRUTH, [name for one in implied for name in equivalents(one)])
    given = _completed(truth, usual | ({"mnu": USUAL["mnu"]} if massive else {}))
    kept = {name: value for name, value in settings.items() if value is not VARIES}
    kept = without(kept, (*names.ACOUSTIC_SCALES, *names.ACOUSTIC_SCALES_OF_CAMB))
    if isinstance(theory, CAMB):
        own = in_camb_names({"mnu": kept.get("mnu", USUAL["mnu"])} | given)
        settings = without(kept, ("As", "sigma8")) | own
    else:
        settings = _over(given, kept)
        settings |= implied_neutrinos(settings)
    k_max = max(K_MAX, *(float(settings.get(name, 0)) for name in ("kmax", "P_k_max_1/Mpc")))
    extent = Grid(np.array([z_max]), np.array([k_max]))
    return computed_by(theory, settings, extent, nonlinear=True), given


def _emulated_physics(settings: Mapping[str, Any], physics: str | None) -> str | None:
    """The trained physics that has all of a Boltzmann code's `settings`, if there is one."""
    usual = _taken_by(physics, TRUTH) if physics else TRUTH
    try:
        return Evaluator(_over(settings, usual), physics, {}, power=True).physics
    except InputError:
        return None


def _taken_by(physics: str, values: Mapping[str, float]) -> dict[str, float]:
    """Those of `values` that a trained file varies. It fixes any others in its own way."""
    inputs = load_emulator(physics).physics.inputs
    taken = {name for one in (*inputs, "S8") for name in equivalents(one)}
    return {name: value for name, value in values.items() if name in taken}


def _over(given: Mapping[str, Any], usual: Mapping[str, Any]) -> dict[str, Any]:
    return {n: v for n, v in usual.items() if given.keys().isdisjoint(equivalents(n))} | dict(given)


def _completed(truth: Mapping[str, Any], usual: Mapping[str, float]) -> dict[str, float]:
    given = {n: options.number(f"truth: {n}", v) for n, v in under_class_names(truth).items()}
    return _over(given, usual)

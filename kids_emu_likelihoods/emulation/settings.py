"""Checks that a run's CLASS settings mean the same on CLASS and on an emulator.

Settings are a run's `extra_args` and cosmological parameters together, under CLASS's names.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..cosmology import background
from ..cosmology.boltzmann import K_MAX, NONLINEAR_SETTINGS
from ..cosmology.neutrinos import with_m_ncdm
from ..cosmology.parameters import (
    AMPLITUDES,
    FEEDBACK,
    MASSES,
    PIVOT,
    VARIES,
    as_class_reads,
    equivalents,
    fixed,
    same_value,
)
from ..errors import InputError
from ..support import options
from .physics import Physics
from .trained_files import load_emulator, shipped

Settings = Mapping[str, Any]

BACKGROUND = {name for known in background.DEFAULTS for name in equivalents(known)}
FLUID = {"Omega_Lambda": 0, "fluid_equation_of_state": "CLP", "use_ppf": "yes", "cs2_fld": 1}
# CLASS's defaults, which a run may spell out.
NEUTRAL = {
    name: background.DEFAULTS[name] for name in ("Omega_k", "T_cmb", "deg_ncdm", "T_ncdm")
} | {"alpha_s": 0, "k_pivot": PIVOT}
# These say how much to compute, and not what.
EXTENT = ("output", K_MAX, "P_k_max_h/Mpc", "nonlinear_min_k_max", "z_max_pk", "z_pk")


def implied_by(physics: Physics, settings: Settings) -> dict[str, Any]:
    """Give the settings that `physics` adds to a run's own, which must not contradict it."""
    own = with_m_ncdm(as_class_reads(physics.extra_args))
    in_run = with_m_ncdm(own | as_class_reads(settings))
    for name, value in own.items():
        if name not in EXTENT and not same_value(in_run[name], value):
            given = next((other for other in equivalents(name) if other in settings), name)
            raise InputError(
                f"`physics: {physics.name}` has {name} = {value}, but in this run it is "
                f"{in_run[name]}. Remove {given}, or choose another physics "
                f"({', '.join(shipped())}), or use kids_emu_likelihoods.CLASS without `physics`."
            )
    implied = {**physics.extra_args, **physics.defaults}
    return {
        name: value
        for name, value in implied.items()
        if settings.keys().isdisjoint(equivalents(name))
    }


def require_trained(physics: Physics, settings: Settings) -> None:
    """Refuse settings that the emulator of `physics` would ignore, or that it lacks."""
    needed = [*map(equivalents, physics.inputs), AMPLITUDES]
    known = {*as_class_reads(physics.extra_args), *physics.extra_args, *EXTENT}
    known |= {name for group in needed for name in group}
    known |= set(MASSES) if known.intersection(MASSES) else set()
    for name, value in settings.items():
        if name not in known and not (name in NEUTRAL and same_value(value, NEUTRAL[name])):
            raise InputError(
                f"The {physics.name} emulator was not trained on {name} ({value} in this run). "
                f"It takes {', '.join(physics.inputs)} and an amplitude. Rename or remove "
                f"{name}, or use kids_emu_likelihoods.CLASS."
            )
    for group in needed:
        for name in set(group) & set(settings) - set(fixed(settings)):
            if settings[name] is not VARIES:
                raise InputError(f"{name} must be one number, not {settings[name]!r}.")
        if not any(name in settings for name in group):
            raise InputError(
                f"The {physics.name} emulator needs {' or '.join(group)}. Add it to `params`."
            )


def inputs_that_r_drag_ignores(physics: Physics) -> dict[str, float]:
    """Choose values, within the widest region, for the inputs on which r_drag does not depend."""
    box = max(physics.regions.values(), key=lambda box: np.ptp(box.get("omega_cdm", 0)))
    return {n: sum(box[n]) / 2 for n in box if n in ("n_s", *FEEDBACK, *AMPLITUDES)}


def matching_physics(settings: Settings) -> str:
    """Name the shipped physics that CLASS would compute from these settings alone."""
    # Cobaya's classy has HMcode unless it is told otherwise.
    settings = {"non_linear": "hmcode"} | with_m_ncdm(as_class_reads(settings))
    choices = {name: load_emulator(name).physics for name in shipped()}
    for name, physics in choices.items():
        if all(settings.keys() & equivalents(key) for key in physics.defaults) and all(
            key in EXTENT or same_value(settings.get(key), value)
            for key, value in physics.extra_args.items()
        ):
            return name
    listed = (f"`physics: {name}` ({_words(physics)})" for name, physics in choices.items())
    raise InputError(
        f"No shipped emulator agrees with this run's settings. Add {', or '.join(listed)}."
    )


def likely_physics(extra_args: object) -> str | None:
    """Name the shipped physics with the non-linear model in `extra_args`, if there is one."""
    given = as_class_reads(options.mapping("extra_args", extra_args))
    models = {name: load_emulator(name).physics.extra_args for name in (shipped() if given else [])}
    method = given.get("non_linear", "hmcode")
    for name, args in models.items():
        if same_value(method, args["non_linear"]) and same_value(
            given.get("hmcode_version"), args.get("hmcode_version")
        ):
            return name
    return None


def require_background(settings: Settings) -> None:
    """Refuse settings whose expansion history the emulator would get wrong."""
    numbers = fixed(settings)
    for name, value in settings.items():
        if name in (*EXTENT, *NONLINEAR_SETTINGS, "YHe") and value is not VARIES:
            continue  # no distance depends on it
        known = name in BACKGROUND and (name in numbers or value is VARIES)
        if not known and not (name in FLUID and same_value(value, FLUID[name])):
            raise InputError(
                f"The emulator's background cannot take {name} = {value}. Remove it, "
                "or use kids_emu_likelihoods.CLASS."
            )
    if {"w0_fld", "wa_fld", "w_early"} & set(settings) and "Omega_Lambda" not in settings:
        raise InputError("w0_fld and wa_fld need `Omega_Lambda: 0` in `extra_args`, as in CLASS.")
    species = settings.get("N_ncdm", 0)
    if not (same_value(species, 1) or (same_value(species, 0) and not settings.keys() & MASSES)):
        raise InputError(
            "The emulator's massive neutrinos need `N_ncdm: 1`. For several of equal mass, "
            "give their number as `deg_ncdm`."
        )


def _words(physics: Physics) -> str:
    settings = [f"{name}: {value}" for name, value in physics.extra_args.items() if name != K_MAX]
    return ", ".join([*settings, *physics.defaults])

"""Short ways to build the runs that the tests look at."""

import json
from pathlib import Path

import numpy as np
from cobaya import get_model
from cobaya.yaml import yaml_load

from kids_emu_likelihoods.cosmology.parameters import without
from kids_emu_likelihoods.example_files import examples
from kids_emu_likelihoods.theories.evaluator import Evaluator

ROOT = Path(__file__).parents[1]
PLANCK = {"omega_cdm": 0.12, "omega_b": 0.0224, "h": 0.674, "n_s": 0.965, "ln_A_s_1e10": 3.045}
HMCODE = {"physics": "hmcode2016"}
SIMULATED = {"CosmicShear": {"simulate": True}}
OURS = ("Emulator", "CLASS", "Moped", "CosmicShear", "KV450", "KiDS", "JLA")


def block(components):
    return {
        f"kids_emu_likelihoods.{name}" if name.startswith(OURS) else name: options
        for name, options in components.items()
    }


def model(theory, likelihood, params, **rest):
    info = {"theory": block(theory), "likelihood": block(likelihood), "params": params}
    return get_model(info | rest)


def uniform(low, high):
    return {"prior": {"min": low, "max": high}}


def around(points):
    """Uniform priors that just hold each parameter's values in `points`."""
    values = {name: [point[name] for point in points] for name in points[0]}
    return {name: uniform(min(v) - 1e-12, max(v) + 1e-12) for name, v in values.items()}


def only(collection):
    (component,) = collection.values()
    return component


def example(name, **changes):
    return without(yaml_load(examples()[name]), ["output", "sampler"]) | changes


def reference(name):
    return json.loads((ROOT / "tests" / "reference" / f"{name}.json").read_text())


def mismatch(difference, covariance):
    """δᵀC⁻¹δ. A mismatch of 0.003 moves no parameter by more than 0.055σ."""
    return difference @ np.linalg.solve(covariance, difference)


def emulated(physics="hmcode2016", **changes):
    return Evaluator(PLANCK | changes, physics, {}, power=True)({}).cosmology

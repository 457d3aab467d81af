"""Short ways to build the runs that the tests look at."""

import json
from pathlib import Path

import numpy as np
import pytest
from cobaya import get_model
from cobaya.yaml import yaml_load

from kids_emu_likelihoods.cosmology.interface import Grid
from kids_emu_likelihoods.cosmology.parameters import without
from kids_emu_likelihoods.emulation.evaluator import Evaluator
from kids_emu_likelihoods.lensing.terms import ShearTerms
from kids_emu_likelihoods.support.example_files import examples

ROOT = Path(__file__).parents[1]
PLANCK = {"omega_cdm": 0.12, "omega_b": 0.0224, "h": 0.674, "n_s": 0.965, "ln_A_s_1e10": 3.045}
HMCODE = {"physics": "hmcode2016"}
SIMULATED = {"CosmicShear": {"simulate": True}}
OURS = ("Emulator", "CLASS", "Moped", "CosmicShear", "KV450", "KiDS", "Joint", "JLA")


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


def from_terms(model, cosmology, values):
    """A shear model's prediction, as compression puts it together."""
    terms = ShearTerms(model)
    offset = terms.offset(values)
    return terms.weights(values) @ terms.terms(cosmology, values) + (
        0 if offset is None else offset
    )


def emulated(physics="hmcode2016", **changes):
    return Evaluator(PLANCK | changes, physics, {}, power=True)({}).cosmology


def in_pyccl():
    """pyccl, its cosmology for `PLANCK`, and the emulator's P(k,z) for it to project."""
    ccl = pytest.importorskip("pyccl", reason="needs pyccl")
    grid, h2 = Grid(np.linspace(5, 0, 80), np.geomspace(5e-5, 3000, 1500)), PLANCK["h"] ** 2
    ln_power = emulated().ln_power(grid, nonlinear=True)
    cosmology = ccl.Cosmology(
        Omega_c=PLANCK["omega_cdm"] / h2, Omega_b=PLANCK["omega_b"] / h2, h=PLANCK["h"],
        n_s=1, sigma8=0.8, m_nu=0.06, mass_split="single",
    )  # fmt: skip
    return ccl, cosmology, ccl.Pk2D(a_arr=1 / (1 + grid.z), lk_arr=np.log(grid.k), pk_arr=ln_power)

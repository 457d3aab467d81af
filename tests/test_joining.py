"""Our likelihoods, added to a CMB analysis on stock classy or camb."""

from functools import cache

import numpy as np
import pytest
from helpers import model, uniform

ELL = np.arange(30, 2001)
CODES = {
    "classy": (
        {"N_ncdm": 1, "m_ncdm": 0.06, "N_ur": 2.0328, "non_linear": "hmcode"},
        {"theta_s_100": 1.0418, "omega_b": 0.0224, "omega_cdm": 0.12, "n_s": 0.965},
        {"A_s": 2.1e-9, "tau_reio": 0.055},
    ),
    "camb": (
        {"halofit_version": "mead2020", "lens_potential_accuracy": 1, "mnu": 0.06},
        {"cosmomc_theta": 0.010409, "ombh2": 0.0224, "omch2": 0.12, "ns": 0.965},
        {"As": 2.1e-9, "tau": 0.055},
    ),
}
OURS = {"CosmicShear": {"simulate": True}, "JLABinned": {}}


def cmb(_self):
    """A smooth stand-in for the data. The tests look at the spectra that it is given."""
    return -1e-9 * _self.provider.get_Cl(ell_factor=True)["tt"][ELL].sum()


def other(_self):
    return 0


def analysis(code, **likelihoods):
    extra_args, *parts = CODES[code]
    values = parts[0] | parts[1]
    params = {n: uniform(0.9 * v, 1.1 * v) | {"ref": v} for n, v in values.items()}
    likelihoods["cmb"] = {"external": cmb, "requires": {"Cl": {"tt": ELL[-1], "ee": ELL[-1]}}}
    run = model({code: {"extra_args": extra_args}}, likelihoods, params | {"sigma8": None})
    point = values | ({"shear_A_IA": 0.5} if "CosmicShear" in likelihoods else {})
    return run, point, run.logposterior(point, as_dict=True)


@cache
def joined(code):
    run, point, result = analysis(code, **OURS)
    return run, point, result, run.provider.get_Cl(ell_factor=True)


@pytest.fixture(params=CODES)
def code(request):
    pytest.importorskip(request.param, reason=f"needs {request.param}")
    return request.param


@pytest.mark.slow
def test_the_cmb_spectra_stay_as_they_were(code):
    alone = analysis(code)[0].provider.get_Cl(ell_factor=True)
    spectra = joined(code)[3]
    # The mismatch in a full-sky, noiseless experiment.
    change = sum((ELL + 0.5) @ (spectra[s][ELL] / alone[s][ELL] - 1) ** 2 for s in ("tt", "ee"))
    assert change < 0.003


@pytest.mark.slow
def test_each_parameter_reaches_the_code_and_a_nuisance_step_does_not(code, monkeypatch):
    run, point, result, _ = joined(code)
    taken = {name for theory in run.theory.values() for name in theory.input_params}
    assert taken == set(point) - {"shear_A_IA"}
    for theory in run.theory.values():
        monkeypatch.setattr(theory, "calculate", lambda *_, **__: pytest.fail("it was called"))
    moved = run.logposterior(point | {"shear_A_IA": 1.5}, as_dict=True)["loglikes"]
    changed = [name for name in moved if moved[name] != result["loglikes"][name]]
    assert changed == ["kids_emu_likelihoods.CosmicShear"]


@pytest.mark.slow
def test_another_likelihoods_redshifts_change_neither_chi2_nor_sigma8(code):
    z = [0.013, 0.38, 0.51, 0.61, 1.48, 2.33]
    needs = {"Pk_interpolator": {"z": z, "k_max": 1}, "Hubble": {"z": z}, "sigma8_z": {"z": z}}
    needs |= {"comoving_radial_distance": {"z": z}, "angular_diameter_distance": {"z": z}}
    result = analysis(code, **OURS, other={"external": other, "requires": needs})[2]
    before = joined(code)[2]
    assert result["derived"]["sigma8"] == pytest.approx(before["derived"]["sigma8"], rel=1e-5)
    for name, loglike in before["loglikes"].items():
        assert result["loglikes"][name] == pytest.approx(loglike, abs=0.005)

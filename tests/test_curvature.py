"""Cosmic shear in open and closed universes, against pyccl."""

import numpy as np
import pytest
from helpers import PLANCK, emulated, in_pyccl, model, only

from kids_emu_likelihoods.compiled.functions import Compiled
from kids_emu_likelihoods.cosmology.background import Background
from kids_emu_likelihoods.lensing.model import ShearModel
from kids_emu_likelihoods.lensing.multipoles import spin_factor
from kids_emu_likelihoods.surveys.simulated import simulate

SURVEY = {"nz": {"edges": [0.1, 0.6, 2]}, "statistic": "cl"}
NEUTRINOS = {"N_ncdm": 1, "m_ncdm": 0.06, "N_ur": 2.0328}


def curved(Omega_k):
    """The distances of a curved universe, with the P(k,z) of the flat one."""
    cosmology = emulated()
    background = Background.from_params(PLANCK | NEUTRINOS | {"Omega_k": Omega_k})
    cosmology.distances, cosmology.Omega_k = background.distances, Omega_k
    return cosmology


@pytest.mark.slow
@pytest.mark.parametrize("Omega_k", [-0.3, 0.05])
def test_the_projection_is_pyccls(Omega_k):
    ccl, flat, power = in_pyccl()
    same = {name: flat[name] for name in ("Omega_c", "Omega_b", "h", "n_s", "sigma8")}
    cosmo = ccl.Cosmology(**same, Omega_k=Omega_k, m_nu=0.06, mass_split="single")
    if abs(Omega_k) > 0.1:
        # pyccl's kernel is curved, but it takes P at (ℓ+½)/χ, which is 1% off at these Ω_k.
        a, k = 1 / (1 + np.linspace(4, 1e-3, 80)), np.geomspace(1e-4, 1e3, 600)
        ratios = cosmo.comoving_radial_distance(a) / cosmo.comoving_angular_distance(a)
        table = np.log([power(k * ratio, one) for one, ratio in zip(a, ratios, strict=True)])
        power = ccl.Pk2D(a_arr=np.append(a[:-1], 1), lk_arr=np.log(k), pk_arr=table)
    shear = ShearModel(simulate(SURVEY, emulated()))
    sources, ell = shear.survey.sources, shear.limber.ell
    tracers = [ccl.WeakLensingTracer(cosmo, dndz=(sources.z, n)) for n in sources.density]
    pairs = zip(*shear.limber.pairs, strict=True)
    expected = [
        ccl.angular_cl(cosmo, tracers[i], tracers[j], ell, p_of_k_a=power) for i, j in pairs
    ]
    found = shear.spectra(shear.prepare(curved(Omega_k)), {}).EE * spin_factor(ell)
    np.testing.assert_allclose(found, expected, rtol=0.003)


@pytest.mark.slow
def test_curvature_is_traced_through_zero():
    shear = ShearModel(simulate(SURVEY, emulated()))

    def chi2(x):
        return shear.chi2(shear.prepare(curved(x[0])), {})

    compiled = Compiled(chi2)
    for Omega_k in (-0.1, 0.0, 1e-6, 0.1):
        assert compiled(np.array([Omega_k])) == pytest.approx(chi2([Omega_k]), rel=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("Omega_k", [-0.15, 0.15])
def test_class_and_camb_supply_it(classy, Omega_k):
    pytest.importorskip("camb", reason="needs camb")
    in_camb = {"ombh2": 0.0224, "omch2": 0.12, "H0": 67.4, "ns": 0.965, "omk": Omega_k, "mnu": 0}
    runs = {
        "CLASS": ({"non_linear": "halofit"}, PLANCK | {"Omega_k": Omega_k}),
        "camb": ({"halofit_version": "takahashi"}, in_camb | {"As": 1e-10 * np.exp(3.045)}),
    }
    shear = {"CosmicShear": {"simulate": {"physics": "hmcode2016"}}}
    for theory, (extra_args, params) in runs.items():
        run = model({theory: {"extra_args": extra_args}}, shear, params)
        run.logposterior([0.5])
        assert only(run.likelihood).point().cosmology.Omega_k == pytest.approx(Omega_k, abs=1e-4)

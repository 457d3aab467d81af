"""The background and the CLASS theory, against classy itself."""

import numpy as np
import pytest
from cobaya.log import LoggedError
from helpers import HMCODE, PLANCK, SIMULATED, model, only, reference, uniform
from hypothesis import given
from hypothesis import strategies as st

from kids_emu_likelihoods.cosmology.background import Background, angular_diameter_distance
from kids_emu_likelihoods.cosmology.boltzmann import K_MAX, Solver, compute
from kids_emu_likelihoods.cosmology.continuation import Boost
from kids_emu_likelihoods.cosmology.interface import Grid
from kids_emu_likelihoods.cosmology.parameters import without

SETTINGS = reference("kv450_hmcode2016")["extra_args"]
QUICK = SETTINGS | PLANCK | {"output": "mPk", K_MAX: 5, "z_max_pk": 4}
K = np.geomspace(0.01, 5, 12)


@given(
    omega_cdm=st.floats(0.01, 0.3),
    Omega_k=st.floats(-0.1, 0.3),
    w0_fld=st.floats(-2, -0.4),
    wa_fld=st.floats(-2, 0.3),
    m_ncdm=st.floats(0.001, 0.5),
)
def test_background(classy, **params):
    params |= {"H0": 70, "Omega_Lambda": 0, "N_ncdm": 1, "deg_ncdm": 3, "N_ur": 0.00641}
    cosmo, ours = classy.Class(), Background.from_params(params)
    cosmo.set(params)
    cosmo.compute(["background"])
    z = np.array([0.01, 0.3, 1, 2.5, 6, 30])
    hubble_distance = ours.distances(Grid(z))[1]
    distance = angular_diameter_distance(ours, Grid(z), ours.derived())
    np.testing.assert_allclose(distance, cosmo.angular_distance(z), rtol=1e-5)
    np.testing.assert_allclose(1 / hubble_distance, cosmo.Hubble(z), rtol=1e-5)


@given(st.floats(0.05, 4), st.floats(0, 12))
def test_continued_power_stays_positive_and_fades(boost, steepness):
    amplitude = np.geomspace(1.75, 3, 6)
    values = np.log1p(boost * (amplitude[:, None] / 1.75) ** steepness * np.ones_like(K))
    continued = Boost(amplitude, K, values, 1.75)(np.geomspace(1e-4, 1.75, 200), K)
    assert np.isfinite(continued).all()
    assert np.abs(continued[0]).max() < 1e-6
    np.testing.assert_allclose(continued[-1], np.log1p(boost), rtol=1e-3)


@pytest.mark.slow
def test_power_is_class_own_then_smooth_and_repeatable(classy):
    z = np.linspace(0, 4, 81)
    spectra = Solver(classy.Class, QUICK).spectra(z, K)
    cosmo = compute(classy.Class(), QUICK)
    stock = np.log(cosmo.get_pk_all(K, z, nonlinear=True))
    own = z < spectra.z_nonlinear - 0.2
    assert 0.5 < spectra.z_nonlinear < 3
    np.testing.assert_allclose((spectra.ln_linear + spectra.ln_boost)[own], stock[own], atol=1e-3)
    assert np.abs(np.diff(stock, 2, axis=0)).max() > 1  # CLASS's fall to linear power
    assert np.abs(np.diff(spectra.ln_boost, 2, axis=0)).max() < 0.01
    np.testing.assert_array_equal(
        Solver(classy.Class, QUICK).spectra(z, K).ln_boost, spectra.ln_boost
    )


@pytest.mark.lengthy
@pytest.mark.slow
def test_boost_is_smooth_down_to_amplitudes_where_class_has_none(classy):
    spectra = [
        Solver(classy.Class, QUICK | {"ln_A_s_1e10": ln_A}).spectra(np.array([0, 1.0]), K)
        for ln_A in np.arange(0.6, 2.3, 0.15)
    ]
    assert spectra[0].z_nonlinear < 0 < spectra[-1].z_nonlinear
    assert np.abs(np.diff([s.ln_boost for s in spectra], 2, axis=0)).max() < 0.04


@pytest.mark.slow
@pytest.mark.parametrize(("omega_cdm", "ln_A", "n_s"), [(0.01, 1.7, 0.7), (0.99, 5, 1.3)])
def test_corners_of_a_wide_prior(classy, omega_cdm, ln_A, n_s):
    corner = {"omega_cdm": omega_cdm, "ln_A_s_1e10": ln_A, "n_s": n_s, "shear_A_IA": 0}
    assert np.isfinite(
        model({"CLASS": {"extra_args": SETTINGS}}, SIMULATED, PLANCK | corner).logpost([])
    )


@pytest.mark.slow
def test_equivalent_parameters_and_aliases(classy):
    derived = dict.fromkeys(["omega_cdm", "h", "sigma8", "ln_A_s_1e10", "A_s"])
    given = {"omegam": uniform(0.2, 0.4), "H0": 70, "S8": 0.8, "omegabh2": 0.022, "ns": 0.96}
    params = given | derived | {"shear_A_IA": 0}
    fast, exact = (
        model({theory: HMCODE}, SIMULATED, params).logposterior([0.25], as_dict=True)
        for theory in ("Emulator", "CLASS")
    )
    assert exact["derived"]["sigma8"] == pytest.approx(0.8 * (0.3 / 0.25) ** 0.5, rel=1e-5)
    assert exact["derived"]["omega_cdm"] == pytest.approx(
        0.25 * 0.49 - 0.022 - 0.06 / 93.14, rel=1e-4
    )
    assert fast["derived"] == pytest.approx(exact["derived"], rel=2e-4)
    assert fast["logpost"] == pytest.approx(exact["logpost"], abs=0.05)


@pytest.mark.slow
def test_stock_classy_keeps_a_sampled_omegam(classy):
    params = without(PLANCK, ["omega_cdm"]) | {"omegam": uniform(0.2, 0.4), "shear_A_IA": 0}
    run = model({"classy": {"extra_args": SETTINGS}}, SIMULATED, params)
    assert "omegam" in only(run.theory).input_params


@pytest.mark.slow
def test_physics_cannot_be_contradicted(classy):
    with pytest.raises(LoggedError, match=r"has m_ncdm = 0\.06"):
        model({"CLASS": HMCODE}, SIMULATED, PLANCK | {"m_ncdm": 0.1})


def test_a_point_that_class_cannot_compute_is_rejected_aloud(classy, caplog):
    params = without(PLANCK, ["omega_cdm"]) | {"Omega_m": uniform(0.01, 1), "shear_A_IA": 0}
    assert model({"CLASS": HMCODE}, SIMULATED, params).logpost([0.02]) == -np.inf
    assert "where CLASS fails" in caplog.text


@pytest.mark.slow
def test_densities_as_derived_parameters_and_a_dropped_omegam(classy):
    """The user's `omegam` leaves out the neutrinos here, and must not reach the projection."""
    params = PLANCK | {
        "omegam": uniform(0.2, 0.4) | {"drop": True},
        "Omega_cdm": None,
        "Omega_b": None,
    }
    params |= {"omega_cdm": "lambda omegam, h: omegam * h**2 - 0.0224", "shear_A_IA": 0}
    fast, exact = (
        model({t: HMCODE}, SIMULATED, params).logposterior([0.28]) for t in ("Emulator", "CLASS")
    )
    assert fast.derived == pytest.approx(exact.derived, rel=1e-6)
    assert fast.loglike == pytest.approx(exact.loglike, abs=0.02)


@pytest.mark.slow
def test_a_point_where_hmcode_breaks_down_is_rejected_aloud(classy, caplog):
    negative_dark_energy = {"omega_cdm": 0.3, "h": 0.55, "w0_fld": -0.65, "wa_fld": -0.7}
    settings = {"hmcode_version": "2020_baryonic_feedback", "Omega_Lambda": 0}
    params = PLANCK | negative_dark_energy | {"shear_A_IA": 0}
    assert model({"CLASS": {"extra_args": settings}}, SIMULATED, params).logpost([]) == -np.inf
    assert "no finite non-linear power" in caplog.text

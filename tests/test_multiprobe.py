"""Cobaya's own likelihoods on the emulator, against the same on CLASS."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from cobaya import get_model
from cobaya.log import LoggedError
from helpers import HMCODE, PLANCK, SIMULATED, example, model, only, uniform

from kids_emu_likelihoods.analysis.runs import model_of, theory_options


@pytest.mark.slow
def test_bao_and_supernovae(classy, cobaya_packages):
    likelihoods = {"bao.desi_dr2": {}, "sn.union3": {}}
    near_best_fit = PLANCK | {"omega_cdm": 0.117, "h": 0.685}
    fast, exact = (
        model(
            {theory: HMCODE}, likelihoods, near_best_fit, packages_path=cobaya_packages
        ).logposterior([])
        for theory in ("Emulator", "CLASS")
    )
    assert 5 < -2 * exact.loglikes[0] < 20
    np.testing.assert_allclose(2 * fast.loglikes, 2 * exact.loglikes, atol=0.05)


@pytest.mark.slow
def test_growth(classy):
    z, results = np.array([0, 0.38, 1.5, 4]), []
    for theory in ("Emulator", "CLASS"):
        run = model({theory: HMCODE}, SIMULATED, PLANCK | {"shear_A_IA": 0})
        run.add_requirements({"sigma8_z": {"z": z}, "fsigma8": {"z": z[:3]}})
        run.logposterior([])
        results.append((run.provider.get_sigma8_z(z), run.provider.get_fsigma8(z[:3])))
    # CLASS takes its derivative over ±0.1 in redshift, which is good to about 0.2%.
    for ours, theirs, tolerance in zip(*results, (2e-4, 3e-3), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=tolerance)


@pytest.mark.slow
def test_des_predictions(classy, cobaya_packages, tmp_path):
    """The DES covariance here is made up, so only predictions are compared."""
    folder = shutil.copytree(Path(cobaya_packages, "data/des_data"), tmp_path / "data/des_data")
    folder.chmod(0o755)
    np.savetxt(folder / "DES_1YR_final_cov.dat", np.eye(900), fmt="%d")
    predictions = []
    for theory in ("Emulator", "CLASS"):
        run = model({theory: HMCODE}, {"des_y1.shear": {}}, PLANCK, packages_path=str(tmp_path))
        des = only(run.likelihood)
        des.chi_squared = lambda theory, des=des, **_: (
            predictions.append(des.make_vector(theory)) or 0
        )
        run.logposterior(run.prior.reference(random_state=0))
    np.testing.assert_allclose(*predictions, rtol=2e-3)


def test_bao_and_supernovae_need_no_amplitude(classy, cobaya_packages):
    params = {"omega_cdm": 0.117, "omega_b": 0.0222, "h": 0.67, "w0_fld": -0.8, "wa_fld": -0.7}
    likelihoods = {"bao.desi_dr2": {}, "sn.union3": {}}
    fast, exact = (
        model(
            {theory: {"physics": "hmcode2020"}},
            likelihoods,
            params | {"rdrag": None},
            packages_path=cobaya_packages,
        ).logposterior([])
        for theory in ("Emulator", "CLASS")
    )
    np.testing.assert_allclose(fast.derived, exact.derived, rtol=1e-4)
    np.testing.assert_allclose(2 * fast.loglikes, 2 * exact.loglikes, atol=0.05)


@pytest.mark.slow
def test_the_multiprobe_yaml_on_both_theories(classy, kv450_data, cobaya_packages):
    info = example("multiprobe", packages_path=cobaya_packages)
    fast = get_model(info)
    point = fast.prior.reference(random_state=1)
    exact = model_of(info, "CLASS", **theory_options(info)).logposterior(point)
    np.testing.assert_allclose(2 * fast.logposterior(point).loglikes, 2 * exact.loglikes, atol=0.05)


def test_the_agn_fit_is_refused_on_the_feedback_of_hmcode2020():
    likelihood = {"CosmicShear": {"simulate": True, "baryons": "AGN"}}
    with pytest.raises(LoggedError, match="has its own"):
        model(
            {"Emulator": {"physics": "hmcode2020"}},
            likelihood,
            PLANCK | {"log10T_heat_hmcode": 7.8},
        )


def test_a_prior_that_reaches_negative_dark_energy_is_refused():
    params = PLANCK | {"log10T_heat_hmcode": 7.8, "omega_cdm": uniform(0.1, 0.3), "h": 0.55}
    with pytest.raises(LoggedError, match=r"outside the trained 0\.05 ≤ Omega_m ≤ 0\.95"):
        model({"Emulator": {"physics": "hmcode2020"}}, SIMULATED, params)

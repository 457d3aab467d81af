"""KiDS-1000, against the outputs of its official pipeline."""

import json

import numpy as np
import pytest
from cobaya import get_model
from cobaya.log import LoggedError
from helpers import HMCODE, PLANCK, example, model, only
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.interpolate import CubicSpline

from kids_emu_likelihoods import KiDS1000BandPowers, KiDS1000COSEBIs, KiDS1000Xi
from kids_emu_likelihoods.lensing.alignments import Modes
from kids_emu_likelihoods.lensing.cosebis import logarithmic_filters

CLASSES = {"cosebis": KiDS1000COSEBIs, "bandpowers": KiDS1000BandPowers, "xipm": KiDS1000Xi}
YAMLS = ["kids1000_cosebis", "kids1000_band_powers", "kids1000_xi"]


@pytest.fixture(scope="module")
def points(kids1000_reference):
    return json.loads((kids1000_reference / "points.json").read_text())


def parameters(official, folder, statistic):
    """An official point, under this package's names."""
    names = {"omch2": "omega_cdm", "ombh2": "omega_b", "h0": "h", "n_s": "n_s"}
    names |= {"sigma_8": "sigma8", "A_bary": "c_min", "A_IA": "k1000_A_IA"}
    shifts = official.get("dz") or official["dz_solved_here_from_mean_z_shift"]
    factor = np.linalg.cholesky(np.loadtxt(folder / "nofz/SOM_cov_multiplied.asc"))
    params = {f"k1000_uz{i}": u for i, u in enumerate(np.linalg.solve(factor, shifts).tolist(), 1)}
    params |= {"k1000_dc": 0} if statistic == "xipm" else {}
    return params | {ours: official[theirs] for theirs, ours in names.items()}


def in_sigma(likelihood, difference):
    return np.abs(difference / np.sqrt(np.diag(likelihood.covariance))).max()


def test_the_cosebi_filters_have_their_published_values():
    at_zero = [T(0) for T in logarithmic_filters(np.log(600), 5)]
    np.testing.assert_allclose(at_zero, [11.87233, -19.05535, 23.667, -27.24301, 30.38651], 1e-6)


@given(st.floats(1, 9), st.integers(0, 19), st.integers(0, 19))
def test_the_cosebi_filters_are_orthonormal_and_blind_to_ambiguous_modes(span, n, m):
    T = logarithmic_filters(span, 20)

    def mean(function, power):
        return quad(lambda x: function(x) * np.exp(power * (x - span)), 0, span, limit=200)[0]

    assert mean(T[n] * T[m], 1) / -np.expm1(-span) == pytest.approx(float(n == m), abs=1e-7)
    assert [mean(T[n], 2), mean(T[n], 4)] == pytest.approx([0, 0], abs=1e-7)


@pytest.mark.parametrize("statistic", CLASSES)
def test_each_operator_from_the_official_spectra(kids1000_reference, statistic):
    official, likelihood = (
        np.load(kids1000_reference / f"kcap_{statistic}.npz"),
        CLASSES[statistic](),
    )
    ell, spectra, nodes = official["ell"], official["cl"], likelihood.model.limber.ell
    # The pipeline stops at 10⁴, and goes on with a power law.
    slope = np.log(spectra[:, -1] / spectra[:, -2]) / np.log(ell[-1] / ell[-2])
    tail = spectra[:, -1:] * (nodes / ell[-1]) ** (-3 if statistic == "xipm" else slope[:, None])
    at_nodes = np.where(nodes < ell[-1], CubicSpline(np.log(ell), spectra.T)(np.log(nodes)).T, tail)
    ours = likelihood.model.measured(likelihood.model.bands(Modes(at_nodes)), {})
    assert in_sigma(likelihood, ours - official[statistic]) <= 0.02


@pytest.mark.slow
@pytest.mark.parametrize("theory", ["Emulator", "CLASS"])
@pytest.mark.parametrize(
    ("statistic", "sigma", "chi2"), [("bandpowers", 0.05, 0.4), ("xipm", 0.15, 0.8)]
)
def test_the_whole_path(kids1000_data, kids1000_reference, points, theory, statistic, sigma, chi2):
    if theory == "CLASS":
        pytest.importorskip("classy", reason="needs classy")
    official = points[f"kcap_{statistic}.npz"]
    params = parameters(official["params"], kids1000_data, statistic)
    run = model({theory: HMCODE}, {CLASSES[statistic].__name__: {}}, params)
    found, likelihood = -2 * run.logposterior([]).loglike, only(run.likelihood)
    vector = np.load(kids1000_reference / f"kcap_{statistic}.npz")[statistic]
    assert in_sigma(likelihood, likelihood.prediction() - vector) <= sigma
    assert found == pytest.approx(official["chi2_of_stored_vector"][statistic], abs=chi2)


@pytest.mark.parametrize(("statistic", "tolerance"), [("cosebis", 0.4), ("xipm", 0.8)])
def test_chi2_at_the_published_best_fit(kids1000_data, points, statistic, tolerance):
    official = points["best_fits_second_hand"][statistic]
    params = parameters(official, kids1000_data, statistic)
    run = model({"Emulator": HMCODE}, {CLASSES[statistic].__name__: {}}, params)
    assert -2 * run.logposterior([]).loglike == pytest.approx(official["chi2"], abs=tolerance)


@pytest.mark.slow
@pytest.mark.parametrize("name", YAMLS)
def test_each_yaml_on_both_emulators(kids1000_data, name):
    info = example(name)
    full = get_model(info)
    moped = get_model(info | {"theory": {"kids_emu_likelihoods.MopedEmulator": HMCODE}})
    assert only(moped.theory).compressed
    points = [full.prior.reference(random_state=i, warn_if_no_ref=False) for i in range(20)]
    assert np.std([full.logpost(p) - moped.logpost(p) for p in points]) < 0.1


def test_the_shifts_have_the_published_mean(kids1000_data):
    likelihood = KiDS1000COSEBIs()
    params = likelihood.get_defaults()["params"]
    means = {name: entry["prior"]["loc"] for name, entry in params.items() if "_uz" in name}
    published = np.loadtxt(kids1000_data / "nofz/deltaz.asc")
    np.testing.assert_allclose(
        likelihood.model.survey.systematics.shifts(means), published, atol=2e-5
    )


def test_the_c_term_adds_its_square_to_xi_plus(kids1000_data):
    run = get_model(example("kids1000_xi"))
    run.logposterior(run.prior.reference(warn_if_no_ref=False))
    likelihood = only(run.likelihood)
    added = likelihood.prediction(k1000_dc=1e-3) - likelihood.prediction(k1000_dc=0)
    np.testing.assert_allclose(added, [1e-6] * 135 + [0] * 90, atol=1e-15)


@pytest.mark.parametrize(
    ("name", "options", "size"),
    [
        ("KiDS1000COSEBIs", {"modes": [1, 20], "bins": [3, 4]}, 60),
        ("KiDS1000COSEBIs", {"modes": {"1-1": False}}, 70),
        ("KiDS1000BandPowers", {"ell": {"1-1": False, "others": [100, 800]}}, 84),
        ("KiDS1000Xi", {"theta_minus": False, "theta_plus": {"5-2": [10, 300]}}, 131),
    ],
)
def test_cuts(kids1000_data, name, options, size):
    run = model({"Emulator": HMCODE}, {name: options}, PLANCK)
    assert len(only(run.likelihood).data) == size
    assert ("k1000_uz5" in run.parameterization.sampled_params()) == ("bins" not in options)


@pytest.mark.parametrize("other", ["KiDS1000BandPowers", "KV450"])
def test_shared_galaxies_are_refused(kids1000_data, kv450_data, other):
    with pytest.raises(LoggedError, match="same KiDS galaxies"):
        model({"Emulator": HMCODE}, {"KiDS1000COSEBIs": {}, other: {}}, PLANCK)

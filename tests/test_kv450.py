"""KV450 against the release's own likelihood, on every theory."""

import numpy as np
import pytest
from cobaya import get_model
from cobaya.log import LoggedError
from helpers import HMCODE, PLANCK, around, example, mismatch, model, only, reference, uniform

from kids_emu_likelihoods.inference.density import Density
from kids_emu_likelihoods.inference.table import Table
from kids_emu_likelihoods.surveys.kv450 import CALIBRATIONS

pytestmark = pytest.mark.usefixtures("kv450_data")
NUISANCE = {"kv450_A_IA": 1, "kv450_dc": 0, "kv450_Ac": 1}
FIXED = PLANCK | NUISANCE


def kv450(**options):
    return only(model({"Emulator": HMCODE}, {"KV450": options}, FIXED).likelihood)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "theory", "physics", "baryons", "tolerance"),
    [
        ("kv450_hmcode2016", "Emulator", "hmcode2016", "theory", 0.003),
        ("kv450_hmcode2016", "CLASS", "hmcode2016", "theory", 0.002),
        ("kv450_halofit_agn", "CLASS", None, "AGN", 0.002),
    ],
)
def test_matches_the_release(request, file, theory, physics, baryons, tolerance):
    if theory == "CLASS":
        request.getfixturevalue("classy")
    known = reference(file)
    options = {"physics": physics} if physics else {"extra_args": known["extra_args"]}
    params = around([point["params"] for point in known["points"]])
    params |= dict.fromkeys(known["points"][0]["derived"])
    run = model({theory: options}, {"KV450": {"baryons": baryons}}, params)
    likelihood = only(run.likelihood)
    for point in known["points"]:
        result = run.logposterior(point["params"], as_dict=True)
        assert (
            mismatch(likelihood.prediction() - point["prediction"], likelihood.covariance)
            < tolerance
        )
        assert -2 * only(result["loglikes"]) == pytest.approx(point["chi2"], abs=0.15)
        assert result["derived"] == pytest.approx(point["derived"], rel=2e-4)


def test_default_cuts_give_the_published_data_and_covariance(kv450_data):
    likelihood = kv450()
    data = np.loadtxt(kv450_data / "DATA_VECTOR/KV450_xi_pm_tomographic_data_vector.dat")
    covariance = np.loadtxt(kv450_data / "COV_MAT/xipmcutcov_KV450_analytic_inc_m.dat")
    np.testing.assert_array_equal(likelihood.data, data[:, 2])
    np.testing.assert_allclose(likelihood.covariance.ravel(), covariance[:, 2], rtol=1e-9)


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"theta_plus": [0.5, 300], "theta_minus": [0.5, 300]}, 270),
        ({"theta_minus": False}, 105),
        ({"bins": [2, 3, 4, 5]}, 130),
        ({"theta_plus": [[0.5, 72]] * 4 + [[0.5, 20]]}, 185),
    ],
)
def test_cuts(options, size):
    assert len(kv450(**options).data) == size


def test_a_dropped_bin_takes_its_shift_with_it_and_changes_no_other_point():
    whole, cut = (model({"Emulator": HMCODE}, {"KV450": o}, FIXED) for o in ({}, {"bins": [1, 2]}))
    assert list(cut.parameterization.sampled_params()) == ["kv450_dz1", "kv450_dz2"]
    whole.logposterior([0.01, -0.02, 0, 0, 0])
    cut.logposterior([0.01, -0.02])
    kept = only(whole.likelihood).model.survey.points.bin2 <= 2
    np.testing.assert_allclose(
        only(cut.likelihood).prediction(), only(whole.likelihood).prediction()[kept]
    )


@pytest.mark.slow
def test_each_calibration_is_its_own():
    means = []
    for name in CALIBRATIONS:
        sources = kv450(nz=name.lower()).model.survey.sources
        means.append(np.trapezoid(sources.z * sources.density[-1], sources.z))
    assert len(set(means)) == 8
    assert all(0.85 < mean < 1.1 for mean in means)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nz": "BPZ"}, "nz: BPZ.*DIR, sDIR"),
        ({"bins": [0, 1]}, "bins.*1 to 5"),
        ({"theta_plus": [72, 0.5]}, "theta_plus.*low < high"),
        ({"theta_plus": False, "theta_minus": False}, "no data points"),
        ({"baryons": "OWLS"}, "baryons.*theory, AGN"),
        ({"path": "nowhere"}, "nowhere.*missing"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(LoggedError, match=message):
        kv450(**options)


@pytest.mark.slow
def test_stock_classy_and_camb_serve_it(classy):
    pytest.importorskip("camb", reason="needs camb")
    nuisance = NUISANCE | {f"kv450_dz{i}": 0 for i in range(1, 6)}
    for_camb = {"omch2": 0.12, "ombh2": 0.0224, "H0": 67.4, "ns": 0.965, "As": np.exp(3.045) / 1e10}
    theories = [
        ({"Emulator": HMCODE}, PLANCK),
        ({"classy": {"extra_args": reference("kv450_hmcode2016")["extra_args"]}}, PLANCK),
        ({"camb": {"extra_args": {"halofit_version": "mead2016"}}}, for_camb | {"mnu": 0.06}),
    ]
    predictions = []
    for theory, params in theories:
        run = model(theory, {"KV450": {}}, params | nuisance)
        run.logposterior([])
        predictions.append(only(run.likelihood).prediction())
    covariance = only(run.likelihood).covariance
    assert mismatch(predictions[1] - predictions[0], covariance) < 0.003
    assert mismatch(predictions[2] - predictions[0], covariance) < 0.03


@pytest.mark.slow
def test_the_example_gives_the_same_posterior_on_class(classy):
    info = example("kv450")
    swapped = info | {"theory": {"kids_emu_likelihoods.CLASS": only(info["theory"])}}
    fast, exact = get_model(info), get_model(swapped)
    point = fast.prior.reference(random_state=1)
    ours, theirs = fast.logposterior(point), exact.logposterior(point)
    assert ours.logpost == pytest.approx(theirs.logpost, abs=0.05)
    assert ours.derived == pytest.approx(theirs.derived, rel=2e-4)
    point[1] = 0.9  # an omega_cdm that needs an amplitude below `bounds`
    assert fast.logpost(point) == exact.logpost(point) == -np.inf


@pytest.mark.lengthy
@pytest.mark.slow
def test_the_published_prior_holds_no_false_mode(classy):
    """The emulator's best fits in the outskirts are bad fits, and CLASS agrees."""
    info = example("kv450")
    info["params"] |= {"S8": None, "ln_A_s_1e10": uniform(1.7, 5)} | NUISANCE
    info["params"] |= {f"kv450_dz{i}": 0 for i in range(1, 6)}
    del info["params"]["ln_S8"]
    fast = get_model(info)
    exact = get_model(info | {"theory": {"kids_emu_likelihoods.CLASS": HMCODE}})
    points = fast.prior.sample(30_000, random_state=0)
    table = Table(Density(fast))
    found = table.split(table(points))
    chi2, S8 = -2 * found.ln_likelihoods[:, 0], found.derived[:, 0]
    assert np.isfinite(chi2).all()
    assert S8.min() < 0.05 < 10 < S8.max()
    for outskirts in (S8 < 0.45, S8 > 1.2, points[:, 0] < 0.025):
        best = np.flatnonzero(outskirts)[chi2[outskirts].argmin()]
        assert chi2[best] > chi2.min() + 25
        assert -2 * exact.logposterior(points[best]).loglike == pytest.approx(chi2[best], abs=1)

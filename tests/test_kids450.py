"""KiDS450 against the release's own likelihood, and the n(z) marginalisation."""

import numpy as np
import pytest
from cobaya import get_model
from cobaya.log import LoggedError
from helpers import PLANCK, around, example, mismatch, model, only, reference
from scipy.special import logsumexp

pytestmark = pytest.mark.usefixtures("kids450_data")
HALOFIT = {"physics": "halofit"}
VARIANTS = {
    "default": {},
    "no_resetting": {"resetting_bias": False},
    "left_edges_no_resetting": {"resetting_bias": False, "nz_at": "left_edges"},
}


def kids450(**options):
    return model({"Emulator": HALOFIT}, {"KiDS450": options}, PLANCK)


def loglike(run):
    return run.loglike(run.prior.sample(random_state=0)[0] / 3, return_derived=False)


@pytest.mark.slow
@pytest.mark.parametrize("bins", [3, 2])
@pytest.mark.parametrize(("theory", "tolerance"), [("Emulator", 0.003), ("CLASS", 0.002)])
def test_matches_the_release(request, bins, theory, tolerance):
    if theory == "CLASS":
        request.getfixturevalue("classy")
    points = reference(f"kids450_{bins}bins")["points"]
    variants = {
        name: {"class": "kids_emu_likelihoods.KiDS450", "z_bins": bins, "allow_overlap": True}
        | options
        for name, options in VARIANTS.items()
        if name in points[0]
    }
    params = around([point["params"] for point in points]) | dict.fromkeys(points[0]["derived"])
    if "default" in variants:
        params |= {"kids450_reset1": 0, "kids450_reset2": 0}
    run = model({theory: HALOFIT}, variants, params)
    for point in points:
        result = run.logposterior(point["params"], as_dict=True)
        assert result["derived"] == pytest.approx(point["derived"], rel=2e-4)
        for name, likelihood in run.likelihood.items():
            difference = likelihood.prediction() - point[name]["prediction"]
            assert mismatch(difference, likelihood.covariance) < tolerance
            assert -2 * result["loglikes"][name] == pytest.approx(point[name]["chi2"], abs=0.15)


def test_the_resetting_bias_follows_its_formula(kids450_data):
    """The first pair's B bands, summed over every integer ℓ as the release does."""
    from scipy.interpolate import CubicSpline

    run = kids450(bands_EE=[], bands_BB=[1, 2, 3, 4, 5, 6], bins=[1])
    loglike(run)
    offsets = {"kids450_reset1": 1.5, "kids450_reset2": -2, "kids450_m": 0, "kids450_A_noise1": 0}
    mean = np.loadtxt(kids450_data / "Resetting_bias/parameters_B_mode_model.dat")[:2]
    covariance = np.loadtxt(kids450_data / "Resetting_bias/covariance_B_mode_model.dat")
    amplitude, exponent = mean + np.linalg.cholesky(covariance) @ [1.5, -2]
    nodes = np.loadtxt(
        kids450_data / "3zbins/multipole_nodes_for_band_window_functions_nell100.dat"
    )
    rows = np.loadtxt(kids450_data / "3zbins/band_window_matrix_nell100.dat")[42:48, 600:700]
    ell = np.arange(10, 4002)
    noise = (0.292337**2 + 0.293571**2) / 2 / 2.3535688492 * (np.pi / 10800) ** 2
    bias = amplitude * (ell * (ell + 1) / (2 * np.pi) * noise) ** exponent
    expected = CubicSpline(nodes, rows, axis=1)(ell) @ bias
    np.testing.assert_allclose(only(run.likelihood).prediction(**offsets), expected, rtol=2e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bands_EE": [7, 8]}, "bands_EE.*1 to 7"),
        ({"bands_BB": [7]}, "bands_BB.*1 to 6"),
        ({"z_bins": 4}, "z_bins.*2 to 3"),
        ({"z_bins": 2, "bins": [3]}, "bins.*1 to 2"),
        ({"nz_at": "middle"}, "nz_at: middle"),
        ({"nz_average": 201}, "200 realisations"),
        ({"nz_average": 5, "nz_realisation": 1}, "not both"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(LoggedError, match=message):
        kids450(**options)


def test_the_average_over_bootstraps_is_that_of_their_likelihoods():
    each = [loglike(kids450(nz_realisation=number)) for number in range(4)]
    assert len(set(each)) == 4
    assert loglike(kids450(nz_average=4)) == pytest.approx(logsumexp(each) - np.log(4), abs=0.02)


@pytest.mark.parametrize("name", ["kids450", "kv450_halofit"])
def test_the_thesis_priors_are_accepted_everywhere(kv450_data, name):
    info = example(name)
    info["params"] |= {"S8": None, "ln_A_s_1e10": {"prior": [1.7, 5]}}
    del info["params"]["ln_S8"]
    run = get_model(info)
    assert all(np.isfinite(run.logpost(point)) for point in run.prior.sample(500, random_state=0))


def test_the_agn_fit_is_refused_with_hmcode_feedback():
    with pytest.raises(LoggedError, match="its own, through c_min"):
        model({"Emulator": {"physics": "hmcode2016"}}, {"KiDS450": {}}, PLANCK | {"c_min": 2.5})


@pytest.mark.slow
def test_three_likelihoods_together_are_each_as_alone(kv450_data):
    likelihoods = {"KiDS450": {}, "KV450": {}, "JLABinned": {}}
    with pytest.raises(LoggedError, match=r"same KiDS galaxies.*allow_overlap"):
        model({"Emulator": HALOFIT}, likelihoods, PLANCK)
    together = model(
        {"Emulator": HALOFIT}, likelihoods | {"KV450": {"allow_overlap": True}}, PLANCK
    )
    names = together.parameterization.sampled_params()
    point = dict(zip(names, together.prior.sample(random_state=0)[0], strict=True))
    for name, expected in zip(likelihoods, together.logposterior(point).loglikes, strict=True):
        alone = model({"Emulator": HALOFIT}, {name: {}}, PLANCK)
        own = {p: point[p] for p in alone.parameterization.sampled_params()}
        assert alone.logposterior(own).loglike == expected

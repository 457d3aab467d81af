"""`CosmicShear`'s covariances and templates, and its COSEBIs and band powers from files."""

import logging
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from cobaya import run
from cobaya.log import LoggedError
from conftest import survey_folder
from helpers import HMCODE, PLANCK, block, from_terms, mismatch, model, only

TWO_BINS = {"nz": {"edges": [0.1, 0.6, 1.2]}, "truth": PLANCK}
POINTS = 3 * 18
COVARIANCE = [[4e-4, 1e-4], [1e-4, 1e-4]]
PSF = np.linspace(1e-5, 2e-6, POINTS)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_of(params=None, **options):
    options = options if "file" in options else {"simulate": TWO_BINS} | options
    params = PLANCK | {"shear_A_IA": 0.5} | (params or {})
    return model({"Emulator": HMCODE}, {"CosmicShear": options}, params)


def evaluated(run):
    run.logposterior(np.zeros(run.prior.d()))
    return only(run.likelihood)


def kids1000_file(folder, stem):
    return str(next(folder.glob(f"fits*/{stem}_*")))


@pytest.mark.parametrize("name", ["dz", "m"])
def test_a_covariance_gives_correlated_parameters(name):
    Path("covariance.csv").write_text("bin2,bin1\r\n1e-4,1e-4\r\n1e-4,4e-4\r\n")
    means = {f"{name}_mean": [0.01, -0.02]}
    expected = means[f"{name}_mean"] + np.linalg.cholesky(COVARIANCE) @ [1, -2]
    direct = run_of({f"shear_{name}1": expected[0], f"shear_{name}2": expected[1]}, **means)
    for covariance in (COVARIANCE, "covariance.csv"):
        ln_L, derived = run_of(**means, **{f"{name}_covariance": covariance}).loglike([1, -2])
        assert derived == pytest.approx(expected)
        assert ln_L == pytest.approx(direct.loglike([])[0], abs=1e-6)


def test_a_calibration_that_all_bins_share():
    _, derived = run_of(m_covariance=np.full((2, 2), 0.02**2).tolist()).loglike([1, 3])
    assert derived == pytest.approx([0.02, 0.02], abs=1e-5)


def test_a_template_is_added_after_the_calibration_and_follows_the_cuts():
    np.savetxt("psf.txt", PSF, header="alpha term")
    cuts = {"theta_minus": False, "m_mean": 0.1}
    templated = run_of(templates={"psf": {"values": "psf.txt", "mean": 0.5, "sigma": 0.2}}, **cuts)
    assert (templated.prior.pdf[0].mean(), templated.prior.pdf[0].std()) == (0.5, 0.2)
    found, clean = evaluated(templated), evaluated(run_of(**cuts))
    kept = PSF.reshape(3, 18)[:, :9].ravel()
    np.testing.assert_allclose(found.data - clean.data, 0.5 * kept, rtol=1e-9)
    np.testing.assert_allclose(found.prediction(shear_psf=2) - clean.prediction(), 2 * kept)
    values = found.current_state["params"] | {"shear_psf": 2}
    compressible = from_terms(found.model, found.point().cosmology, values)
    np.testing.assert_allclose(compressible, found.prediction(shear_psf=2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dz_covariance": COVARIANCE, "dz_sigma": 0.01}, "and not both"),
        ({"dz_covariance": [0.01, 0.02]}, "a row and a column for each of the 2 bins"),
        ({"dz_covariance": [[1, 0.5], [0.5, 1]]}, "not its inverse or the correlations"),
        ({"m_covariance": [[1e-4, 2e-4], [2e-4, 1e-4]]}, "negative eigenvalue"),
        ({"m_covariance": [[1e-4, 0], [5e-5, 1e-4]]}, "not symmetric"),
        ({"m_covariance": "none.txt"}, "none.txt is missing"),
        ({"m_covariance": [[1e-4], [0, 1e-4]]}, "must list finite numbers"),
        ({"templates": {"psf": {"values": [1, 2], "sigma": 1}}}, f"each of the {POINTS} shear"),
        ({"templates": {"psf": {"values": PSF.tolist()}}}, "and the width `sigma`"),
        ({"templates": {"m1": {"values": PSF.tolist(), "sigma": 1}}}, "cannot be named 'm1'"),
        ({"theta_range": [2, 300]}, "describes `file`"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(LoggedError, match=message):
        run_of(**options)


@pytest.mark.parametrize("heading", ["", "0\n", "psf\n"])
def test_a_template_may_start_with_zeros(heading):
    Path("psf.txt").write_text(heading + "0\n" * 18 + "1\n" * (POINTS - 18))
    templated = run_of(templates={"psf": {"values": "psf.txt", "mean": 1e-6, "sigma": 0}})
    added = evaluated(templated).data - evaluated(run_of()).data
    np.testing.assert_allclose(added, 1e-6 * (np.arange(POINTS) >= 18), atol=1e-15)


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ({"m_mean": 0.01}, {"m_mean": 0.1}, "change the prior or value of shear_m1"),
        ({"dz_sigma": 0.02}, {"dz_sigma": 0.01}, "change the prior or value of shear_dz1"),
        ({"dz_covariance": COVARIANCE}, {"dz_mean": [0.1, 0]}, "change shear_dz1, but `post`"),
    ],
)
def test_post_ignores_no_changed_option(before, after, message):
    name, options = "kids_emu_likelihoods.CosmicShear", {"simulate": TWO_BINS} | before
    info = {"theory": block({"Emulator": HMCODE}), "likelihood": {name: options}, "params": PLANCK}
    run(info | {"sampler": {"mcmc": {"max_samples": 5, "seed": 0}}, "output": "chain"})

    def post(changed, params=None):
        add = {"likelihood": {name: options | changed}, "params": params or {}}
        remove = {"likelihood": [name], "params": list(params or {})}
        steps = {"suffix": "new", "add": add, "remove": remove}
        return run({"output": "chain", "force": True, "post": steps})[1].products()["sample"][0]

    assert len(post({"theta_minus": False}))
    with pytest.raises(LoggedError, match=message):
        post(after)
    if "dz_covariance" in before:
        moved = post(after, {"shear_dz1": None})
        np.testing.assert_allclose(moved["shear_dz1"], 0.1 + 0.02 * moved["shear_uz1"], atol=1e-7)


def test_an_edited_covariance_stops_a_chain_resuming():
    np.savetxt("covariance.txt", COVARIANCE)
    before = only(run_of(dz_covariance="covariance.txt").likelihood).checksum
    np.savetxt("covariance.txt", 2 * np.array(COVARIANCE))
    with pytest.raises(LoggedError, match="have changed"):
        run_of(dz_covariance="covariance.txt", checksum=before)


@pytest.mark.parametrize(
    ("name", "stem", "options"),
    [("COSEBIs", "cosebis", {"modes": [1, 5]}), ("BandPowers", "bp", {"ell_edges": [100, 1500]})],
)
def test_kids1000s_files_give_its_own_likelihoods(kids1000_data, caplog, name, stem, options):
    with caplog.at_level(logging.INFO):
        file = kids1000_file(kids1000_data, stem)
        found = evaluated(run_of(file=file, theta_range=[0.5, 300], **options))
    assert ("Left out of" in caplog.text and "PneE (80 points)" in caplog.text) == (stem == "bp")
    own = model({"Emulator": HMCODE}, {f"KiDS1000{name}": {}}, PLANCK | {"k1000_A_IA": 0.5})
    expected = evaluated(own)
    np.testing.assert_array_equal(found.data, expected.data)
    assert mismatch(found.prediction() - expected.prediction(), found.covariance) < 1e-6


@pytest.mark.parametrize(
    ("stem", "options", "message"),
    [
        ("cosebis", {}, r"Add `theta_range: \[low, high\]`"),
        ("cosebis", {"theta_range": [0.5, 5]}, "theta_range"),
        ("bp", {"theta_range": [0.5, 300]}, "Add `ell_edges`"),
        ("bp", {"theta_range": [0.5, 300], "ell_edges": "points"}, "Add `ell_edges`"),
        ("bp", {"theta_range": [0.5, 300], "ell_edges": [76, 1500]}, "off the centre"),
        ("xipm", {"theta_range": [0.5, 300]}, "`theta_range` has no effect"),
    ],
)
def test_what_a_file_lacks_is_asked_for(kids1000_data, stem, options, message):
    with pytest.raises(LoggedError, match=message):
        run_of(file=kids1000_file(kids1000_data, stem), **options)


def test_a_wrong_range_of_angles_is_refused():
    file = str(survey_folder("kids_legacy") / "KiDS_Legacy_cosebis.fits")
    with pytest.raises(LoggedError, match="Correct `theta_range`"):
        run_of(file=file, theta_range=[0.5, 300])


def test_a_file_may_state_its_angles():
    file = survey_folder("kids_legacy") / "KiDS_Legacy_cosebis.fits"
    with fits.open(file) as extensions:
        extensions["En"].header.update(THETAMIN=2.0, THETAMAX=300.0)
        extensions.writeto("stated.fits")
    expected = run_of(file=str(file), theta_range=[2, 300]).loglike([])[0]
    assert run_of(file="stated.fits").loglike([])[0] == expected

"""KiDS-Legacy and DES Y3 + KiDS-1000, against their official pipelines."""

import numpy as np
import pytest
from cobaya.log import LoggedError
from conftest import survey_folder
from helpers import PLANCK, around, example, mismatch, model, only, reference

from kids_emu_likelihoods import Posterior
from kids_emu_likelihoods.cosmology.parameters import without

HMCODE = {"physics": "hmcode2020"}
FIXED = PLANCK | {"log10T_heat_hmcode": 7.8}
IN_CAMB = {"omega_cdm": "omch2", "omega_b": "ombh2", "n_s": "ns"}
LEGACY, JOINT = reference("kids_legacy"), reference("des_y3_kids1000")


@pytest.fixture(scope="module", autouse=True)
def legacy(isolated):
    survey_folder("des_y3_kids1000")
    return survey_folder("kids_legacy")


def likelihoods_of(point):
    if "alignments" not in point:
        return {"KiDSLegacy": {}}
    return {"JointDESY3": {"alignments": point["alignments"]}, "JointKiDS1000": {}}


def in_camb(point):
    params = dict(point["params"])
    params |= {"H0": 100 * params["h"], "HMCode_logT_AGN": params["log10T_heat_hmcode"]}
    params = without(params, ["h", "S8", "log10T_heat_hmcode"]) | {"As": point["derived"]["A_s"]}
    return {IN_CAMB.get(name, name): value for name, value in params.items()}


def predictions(theory, points, params=lambda point: point["params"]):
    """For each point and likelihood: its name, ours, the reference, and the covariance."""
    likelihoods = likelihoods_of(points[0])
    run = model(theory, likelihoods, around([params(point) for point in points]))
    for point in points:
        derived = run.logposterior(params(point), as_dict=True)["derived"]
        for name in point["derived"].keys() - {"sigma8", "Omega_m", "A_s"}:
            assert derived[name] == pytest.approx(point["derived"][name], abs=1e-5)
        for name, one in zip(likelihoods, run.likelihood.values(), strict=True):
            yield name, one.prediction(), point.get(name, point)["prediction"], one.covariance


def test_kids_legacy_on_the_emulator():
    for _, ours, theirs, covariance in predictions({"Emulator": HMCODE}, LEGACY["points"]):
        assert mismatch(ours - theirs, covariance) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    ("points", "of_des"),
    [(LEGACY["points"][1:4], None), (JOINT["points"][:3], 0.01), (JOINT["points"][3:], 0.02)],
    ids=["KiDS-Legacy", "NLA", "TATT"],
)
def test_the_references_on_camb(points, of_des):
    pytest.importorskip("camb", reason="needs camb")
    theory = {"camb": {"extra_args": LEGACY["camb_extra_args"]}}
    for name, ours, theirs, covariance in predictions(theory, points, in_camb):
        assert mismatch(ours - theirs, covariance) < (of_des if "DES" in name else 0.005)


@pytest.mark.slow
@pytest.mark.parametrize("point", [LEGACY["points"][4], JOINT["points"][3]], ids=["KiDS", "TATT"])
def test_the_emulator_against_class(classy, point):
    exact, emulated = (predictions({theory: HMCODE}, [point]) for theory in ("CLASS", "Emulator"))
    for (name, ours, theirs, covariance), (_, found, _, _) in zip(exact, emulated, strict=True):
        assert mismatch(found - ours, covariance) < 0.003
        assert name != "KiDSLegacy" or mismatch(ours - theirs, covariance) < 0.01


def test_the_data_give_the_references_chi2():
    point = JOINT["points"][0]
    run = model(
        {"Emulator": HMCODE}, likelihoods_of(point) | {"KiDSLegacy": {"allow_overlap": True}}, FIXED
    )
    expected = [point["JointDESY3"], point["JointKiDS1000"], LEGACY["points"][0]]
    for one, theirs in zip(run.likelihood.values(), expected, strict=True):
        chi2 = mismatch(one.data - theirs["prediction"], one.covariance)
        assert chi2 == pytest.approx(theirs["chi2"], abs=0.01)


def test_the_legacy_file_through_cosmic_shear(legacy):
    point = LEGACY["points"][2]
    derived, params = point["derived"], point["params"]
    options = {
        "file": str(legacy / "KiDS_Legacy_cosebis.fits"),
        "prefix": "legacy",
        "theta_range": [2, 300],
        "dz_mean": [LEGACY["points"][0]["derived"][f"legacy_dz{i}"] for i in range(1, 7)],
        "dz_covariance": str(legacy / "Nz_covariance.txt"),
        "alignments": "NLA-M",
        "red_fractions": [0.158, 0.198, 0.206, 0.258, 0.207, 0.026],
        "log10_masses": [derived[f"legacy_log10M{i}"] for i in range(1, 7)],
    }
    own = {name: value for name, value in params.items() if "uIA" not in name}
    own |= {name: derived[name] for name in ("legacy_A_IA", "legacy_beta_IA")}
    found, shifts = model({"Emulator": HMCODE}, {"CosmicShear": options}, own).loglike({})
    expected, _ = model({"Emulator": HMCODE}, {"KiDSLegacy": {}}, params).loglike({})
    assert found == pytest.approx(expected, abs=1e-4)
    assert shifts == pytest.approx([derived[f"legacy_dz{i}"] for i in range(1, 7)], abs=1e-6)


@pytest.mark.parametrize(
    ("name", "options", "points", "sampled"),
    [
        ("KiDSLegacy", {}, 126, 14),
        ("KiDSLegacy", {"bins": [2, 3, 4, 5], "modes": [1, 5]}, 50, 5 + 7),
        ("KiDSLegacy", {"alignments": "NLA"}, 126, 6 + 1),
        ("KiDSLegacy", {"alignments": "per_bin"}, 126, 6 + 6),
        ("JointDESY3", {"alignments": "TATT"}, 273, 8 + 5),
        ("JointDESY3", {"theta_plus": None, "theta_minus": None}, 400, 10),
        ("JointDESY3", {"theta_plus": {"1-1": False}}, 273 - 20, 10),
        ("JointKiDS1000", {"alignments": "per_bin"}, 75, 5 + 5),
    ],
)
def test_options(name, options, points, sampled):
    run = model({"Emulator": HMCODE}, {name: options}, FIXED)
    assert (len(only(run.likelihood).data), run.prior.d()) == (points, sampled)
    assert np.isfinite(run.logpost(run.prior.reference(warn_if_no_ref=False, random_state=0)))


def test_a_derived_parameter_cannot_be_set():
    with pytest.raises(LoggedError, match=r"no parameter legacy_dz1 to set.*legacy_uz1"):
        model({"Emulator": HMCODE}, {"KiDSLegacy": {}}, FIXED | {"legacy_dz1": 0})


@pytest.mark.parametrize(
    ("first", "second", "galaxies"),
    [
        ("KiDSLegacy", "JointKiDS1000", "KiDS"),
        ("KiDSLegacy", {"nz_extension": "nz_source_kids", "theta_range": [2, 300]}, "KiDS"),
        ("JointDESY3", {"nz_extension": "nz_source_des"}, "DES"),
    ],
)
def test_overlaps(first, second, galaxies):
    (file,) = survey_folder("des_y3_kids1000").glob("*.fits")
    other = (
        {second: {}} if isinstance(second, str) else {"CosmicShear": second | {"file": str(file)}}
    )
    with pytest.raises(LoggedError, match=f"measure the same {galaxies} galaxies"):
        model({"Emulator": HMCODE}, {first: {}} | other, FIXED)


def test_two_analyses_of_kids1000_share_their_derived_shifts(kids1000_data):
    both = {"KiDS1000COSEBIs": {"allow_overlap": True}, "KiDS1000BandPowers": {}}
    run = model({"Emulator": HMCODE}, both, FIXED)
    means = {name: pdf.mean() for name, pdf in zip(run.prior.params, run.prior.pdf, strict=True)}
    assert run.loglike(means)[1] == pytest.approx([0, -0.002, -0.013, -0.011, 0.006], abs=2e-5)


@pytest.mark.slow
def test_kids_legacys_posterior():
    from cobaya import run

    sampler = {"kids_emu_likelihoods.Sampler": {"seed": 1, "effective_samples": 5000}}
    samples = run(example("kids_legacy", sampler=sampler))[1].products(to_getdist=True)["sample"]
    assert (samples.mean("S8"), samples.std("S8")) == pytest.approx((0.816, 0.019), abs=0.002)
    assert samples.std("legacy_A_IA") == pytest.approx(0.29, abs=0.02)


@pytest.mark.slow
def test_the_joint_analysis_with_tatt_in_batches_and_gradients():
    from test_posterior import assert_cobayas

    info = example("des_y3_kids1000")
    info["likelihood"]["kids_emu_likelihoods.JointDESY3"] = {"alignments": "TATT"}
    assert_cobayas(Posterior(info))

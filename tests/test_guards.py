"""Guards that look at the physics in effect: feedback, overlap, accuracy and simulated data."""

import logging
import re
import shutil

import numpy as np
import pytest
from cobaya import get_model, post, run
from cobaya.log import LoggedError
from helpers import HMCODE, PLANCK, ROOT, block, example, model, only, uniform
from made_up_jla import make_up_jla

from kids_emu_likelihoods.emulation.trained_files import load_emulator

AGN = {"CosmicShear": {"simulate": {"physics": "hmcode2016"}, "baryons": "AGN"}}
IN_CAMB = {"ombh2": 0.0224, "omch2": 0.12, "H0": 70, "ns": 0.965, "As": 2e-9}
SPK = {"non_linear_model": "SPkNonLinear", "SPk_feedback": True}
KIDS = ("kv450", "kids450", "kids1000_xi", "kids1000_cosebis", "kids1000_band_powers")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "extra_args", "params", "feedback"),
    [
        ("camb", {}, {}, None),
        ("camb", {"halofit_version": "mead2020_feedback", "HMCode_logT_AGN": 8}, {}, "halofit_v"),
        ("camb", {"halofit_version": "mead2020_feedback"}, {}, "halofit_version"),
        ("camb", {"halofit_version": 10}, {}, "halofit_version"),
        ("camb", SPK, {}, "SPk_feedback"),
        ("camb", {"halofit_version": "mead", "HMCode_A_baryon": 2.3}, {}, "HMCode_A_baryon"),
        ("camb", {"halofit_version": "mead2016"}, {"HMCode_eta_baryon": 0.7}, "HMCode_eta"),
        ("camb", {"halofit_version": "mead2020"}, {"HMCode_A_baryon": 2.3}, None),
        ("camb", {"halofit_version": "mead2020"}, {"HMCode_logT_AGN": 8}, None),
        ("classy", {"hmcode_version": 2015, "feedback_model": "owls_agn"}, {}, "feedback_model"),
        ("CLASS", {"hmcode version": 2016, "feedback model": "owls_ref"}, {}, "feedback_model"),
        ("CLASS", {"hmcode_version": 2016, "feedback_model": "owls_dmonly"}, {}, None),
        ("CLASS", {"HMcode_version": "20baryonic"}, {}, "hmcode_version"),
        ("classy", {"hmcode_version": 2020}, {}, None),
    ],
)
def test_feedback_is_counted_once(code, extra_args, params, feedback, caplog):
    pytest.importorskip("camb" if code == "camb" else "classy", reason=f"needs {code}")
    theory, params = (
        {code: {"extra_args": extra_args}},
        params | (IN_CAMB if code == "camb" else PLANCK),
    )
    with caplog.at_level(logging.INFO):
        model(theory, {"CosmicShear": {"simulate": {"physics": "hmcode2016"}}}, params)
    assert ("no baryon feedback" in caplog.text) == (feedback is None)
    if feedback:
        with pytest.raises(LoggedError, match=f"its own, through {feedback}"):
            model(theory, AGN, params)
    else:
        model(theory, AGN, params)


def test_supernovae_are_not_counted_twice(cobaya_packages, tmp_path):
    rest = {"packages_path": cobaya_packages}
    params = {"Omega_m": uniform(0.2, 0.4), "h": 0.7}
    with pytest.raises(LoggedError, match="same supernovae"):
        model({"Emulator": {}}, {"JLABinned": {}, "sn.union3": {}}, params, **rest)
    both = {"JLABinned": {"allow_overlap": True}, "sn.union3": {}}
    found = model({"Emulator": {}}, both, params, **rest).logposterior([0.3], as_dict=True)
    assert found["derived"]["chi2__SN"] == pytest.approx(-2 * sum(found["loglikes"].values()))

    info = {"theory": block({"Emulator": {}}), "likelihood": {"sn.union3": None}, "params": params}
    run(info | rest | {"sampler": {"evaluate": {"N": 2}}, "output": str(tmp_path / "c")})
    job = {"suffix": "jla", "add": {"likelihood": block({"JLABinned": {}})}}
    with pytest.raises(LoggedError, match="same supernovae"):
        post({"output": str(tmp_path / "c"), "post": job} | rest)
    job["remove"] = {"likelihood": "sn.union3"}
    swapped = post({"output": str(tmp_path / "c"), "post": job, "force": True} | rest)[1]
    assert len(swapped.samples(combined=True)) == 2


@pytest.mark.slow
def test_post_knows_our_likelihoods_that_the_chain_keeps(
    cobaya_packages, kv450_data, kids1000_data, tmp_path
):
    info = example("kv450", sampler={"evaluate": {"N": 2}}, output=str(tmp_path / "c"))
    info["likelihood"] |= block({"JLABinned": {}})
    run(info)

    def add(likelihood, **params):
        job = {"suffix": "more", "add": {"likelihood": block(likelihood), "params": params}}
        rest = {"force": True, "packages_path": cobaya_packages}
        return post({"output": info["output"], "post": job} | rest)[1].samples(combined=True)

    with pytest.raises(LoggedError, match="same supernovae"):
        add({"sn.union3": {}})
    with pytest.raises(LoggedError, match="same KiDS galaxies"):
        add({"KiDS1000COSEBIs": {}}, k1000_A_IA=0, **{f"k1000_uz{i}": 0 for i in range(1, 6)})
    assert len(add({"CosmicShear": {"simulate": True}}, shear_A_IA=0)) == 2


@pytest.mark.parametrize(
    ("name", "option"),
    [("KV450", "allow_overlap"), ("KiDS450", "resetting_bias"), ("JLA", "log_det")],
)
def test_a_switch_in_quotes_is_refused(name, option):
    with pytest.raises(LoggedError, match="true or false, with no quotes"):
        model({"Emulator": HMCODE}, {name: {option: "false"}}, PLANCK)


@pytest.mark.parametrize("other", ["KiDS1000Xi", "KiDS1000COSEBIs", "KV450", "copy"])
def test_a_release_beside_its_own_file(kids1000_data, kv450_data, tmp_path, other):
    from astropy.io import fits

    (file,) = kids1000_data.glob("fits*/xipm*")
    own = {"file": str(file), "theta_edges": [0.5, 300]}
    if other != "KV450":  # a file that was written again is known by its content
        with fits.open(file) as extensions:
            extensions[0].header["AUTHOR"] = "me"
            extensions.writeto(copy := tmp_path / "mine.fits")
        own["file"] = str(copy)
    second = own | {"class": "kids_emu_likelihoods.CosmicShear", "file": str(file), "prefix": "b"}
    with pytest.raises(LoggedError, match=r"measure the same (KiDS )?galaxies"):
        likelihoods = {"CosmicShear": own, other: second if other == "copy" else {}}
        model({"Emulator": HMCODE}, likelihoods, PLANCK)


@pytest.mark.slow
def test_jla_in_the_runs_packages_path_cannot_change_under_a_chain(jla_partial, tmp_path):
    folder = make_up_jla(jla_partial, tmp_path / "packages") / "JLA"
    info = example("jla", packages_path=str(tmp_path / "packages"), output=str(tmp_path / "c"))
    info |= {"sampler": {"mcmc": {"max_samples": 5}}, "resume": True}
    info["likelihood"] = block({"JLA": {"covariance_at": [0.14, 3.1]}})
    run(info)
    run(info)
    table = folder / "jla_lcparams.txt"
    table.write_text(table.read_text().replace("23.001698", "23.101698"))
    with pytest.raises(LoggedError, match="not compatible"):
        run(info)


def logged_shift(caplog, build):
    with caplog.at_level(logging.INFO):
        build()
    return float(re.findall(r"shift the posterior by (\S+)σ", caplog.text)[-1])


@pytest.mark.parametrize("name", [*KIDS, "kv450_halofit", "multiprobe"])
def test_the_shipped_emulators_are_fine_for_the_shipped_runs(
    name, caplog, kv450_data, kids450_data, kids1000_data, cobaya_packages
):
    info = example(name, packages_path=cobaya_packages)
    assert 0 < logged_shift(caplog, lambda: get_model(info)) < 0.03


def as_file(likelihood, path):
    """A simulated survey of band powers, as a SACC file."""
    sacc = pytest.importorskip("sacc", reason="needs sacc")
    survey, content = likelihood.model.survey, sacc.Sacc()
    for number, density in enumerate(survey.sources.density, 1):
        content.add_tracer("NZ", f"bin{number}", survey.sources.z, density)
    for point, value in zip(survey.points, survey.data, strict=True):
        tracers = f"bin{point.bin1}", f"bin{point.bin2}"
        content.add_data_point("galaxy_shear_cl_ee", tracers, value, ell=point.scale)
    content.add_covariance(likelihood.covariance)
    content.save_fits(str(path))
    return {"CosmicShear": {"file": str(path), "ell_edges": [20, 3000]}}


@pytest.mark.slow
def test_data_that_are_too_good_for_the_emulator(tmp_path, caplog):
    theory = {"Emulator": {"physics": "hmcode2020"}}
    params = {"S8": uniform(0.6, 1), "omega_cdm": uniform(0.08, 0.2), "h": uniform(0.6, 0.8)}
    params |= {"n_s": uniform(0.9, 1), "log10T_heat_hmcode": uniform(7.3, 8.3), "omega_b": 0.022}
    survey = {"statistic": "cl", "density": 30, "sigma_e": 0.21}
    files, shifts = [], []
    for area in (150, 41000):
        simulated = {"CosmicShear": {"simulate": survey | {"area": area}}}
        with caplog.at_level(logging.INFO):
            forecast = model(theory, simulated, params)
        shifts.append(float(re.findall(r"by (\S+)σ, if these data", caplog.text)[-1]))
        files.append(as_file(only(forecast.likelihood), tmp_path / f"{area}.fits"))
    assert logged_shift(caplog, lambda: model(theory, files[0], params)) == pytest.approx(
        shifts[0], rel=0.2
    )
    with pytest.raises(LoggedError, match=r"too coarse.*CLASS"):
        model(theory, files[1], params)


def test_a_poor_file_is_refused_by_any_likelihood_that_feels_it(tmp_path):
    """The likelihood is another package's, and measures P(k) to 0.001%."""
    file = shutil.copy(ROOT / "tests" / "formats" / "version2.npz", tmp_path)
    needs = {"Pk_interpolator": {"z": [0, 0.5, 1, 2], "k_max": 2}}

    def sharp(width):
        power = "np.log(_self.provider.get_Pk_interpolator().P(0.5, 1))"
        return {"P": {"external": f"lambda _self: -({power} / {width}) ** 2", "requires": needs}}

    box = next(iter(load_emulator(file).physics.regions.values()))
    params = {name: sum(limits) / 2 for name, limits in box.items()}
    model({"Emulator": {"physics": file}}, sharp(10), params)
    with pytest.raises(LoggedError, match="too coarse"):
        model({"Emulator": {"physics": file}}, sharp(1e-5), params)


TRUTH = {"S8": 0.8, "omega_cdm": 0.12, "omega_b": 0.0224, "h": 0.68, "n_s": 0.965}


@pytest.mark.parametrize(
    ("physics", "params"), [("hmcode2020", {"log10T_heat_hmcode": 7.8}), ("halofit", {})]
)
def test_simulated_data_have_the_runs_physics(physics, params):
    def chi2(**description):
        likelihood = {"CosmicShear": {"simulate": {"area": 15000, "truth": TRUTH} | description}}
        run = model({"Emulator": {"physics": physics}}, likelihood, TRUTH | params)
        return -2 * run.loglike([0])[0]

    assert chi2() < 0.01 < 10 < chi2(physics="hmcode2016")


@pytest.mark.parametrize(
    ("physics", "extra_args", "params", "truth"),
    [
        ("hmcode2020", {"log10T_heat_hmcode": 8.2, "w0_fld": -0.8}, {}, {}),
        ("hmcode2016", {"c_min": 2.2}, {}, {}),
        ("halofit", {}, {"mnu": 0.3}, {}),
        ("halofit", {}, {"m_ncdm": {"value": 0.06, "renames": "mnu"}}, {"m_ncdm": 0.06}),
    ],
)
def test_simulated_data_have_what_the_run_holds_fixed(physics, extra_args, params, truth):
    likelihood = {"CosmicShear": {"simulate": {"area": 15000, "truth": TRUTH | truth}}}
    theory = {"Emulator": {"physics": physics, "extra_args": extra_args}}
    assert -2 * model(theory, likelihood, TRUTH | params).loglike([0])[0] < 0.01


@pytest.mark.slow
def test_simulated_data_have_a_setting_that_the_trained_physics_lacks(classy):
    likelihood = {"CosmicShear": {"simulate": {"area": 5000, "truth": TRUTH}}}
    run = model({"CLASS": HMCODE | {"extra_args": {"alpha_s": 0.05}}}, likelihood, TRUTH)
    assert -2 * run.loglike([0])[0] < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("code", ["camb", "classy"])
def test_simulated_data_on_physics_that_no_emulator_has(code):
    pytest.importorskip(code, reason=f"needs {code}")
    truth = {"omegabh2": 0.0224, "omegach2": 0.12, "H0": 70, "ns": 0.965, "sigma8": 0.8}
    likelihood = {"CosmicShear": {"simulate": {"area": 5000, "truth": truth}}}
    run = model({code: {}}, likelihood, truth)
    assert np.abs(run.loglike([0])[0]) < 0.02


def test_a_truth_of_other_physics_is_refused():
    likelihood = {"CosmicShear": {"simulate": {"truth": {"c_min": 2.6}}}}
    with pytest.raises(LoggedError, match=r"not trained on c_min.*name it under `simulate`"):
        model({"Emulator": {"physics": "halofit"}}, likelihood, PLANCK)

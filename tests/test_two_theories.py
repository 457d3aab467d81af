"""An emulator beside a Boltzmann code, in a run and in `post`."""

import numpy as np
import pytest
from cobaya import post, run
from cobaya.log import LoggedError
from helpers import HMCODE, SIMULATED, block, example, model, uniform

SHEAR = "kids_emu_likelihoods.CosmicShear"
SHARED = {"omegabh2": 0.0224, "omegach2": 0.12, "ns": 0.965, "As": 2.1e-9, "shear_A_IA": 0.3}
# As Cobaya's generator writes them.
CODES = {
    "camb": (
        {"num_massive_neutrinos": 1, "nnu": 3.044, "lens_potential_accuracy": 0},
        {"mnu": 0.06, "cosmomc_theta": 0.010409},
    ),
    "classy": (
        {"N_ncdm": 1, "N_ur": 2.0328, "non_linear": "none"},
        {"m_ncdm": {"value": 0.06, "renames": "mnu"}, "theta_s_100": 1.0418},
    ),
}
CMB = {
    "external": "lambda A_cmb, _self: -1e-6 * A_cmb * _self.provider.get_Cl(True)['tt'][30]",
    "requires": {"Cl": {"tt": 30}},
}
TAU = {"tau": uniform(0.01, 0.8) | {"ref": 0.055, "proposal": 0.002}, "A_cmb": 1}


@pytest.fixture(params=CODES)
def code(request):
    pytest.importorskip(request.param, reason=f"needs {request.param}")
    return request.param


def beside(code, params=(), options=HMCODE, extra_args=()):
    own_args, own = CODES[code]
    theories = {code: {"extra_args": own_args | dict(extra_args)}, "Emulator": options}
    params = SHARED | TAU | own | {"H0": None, "S8": None, "zrei": None} | dict(params)
    return model(theories, SIMULATED | {"cmb": CMB}, params)


@pytest.mark.slow
def test_the_shear_sees_the_cosmology_of_the_cmb(code):
    found = beside(code, {"c_min": 2.5}).logposterior([0.055], as_dict=True)
    H0 = found["derived"]["H0"]
    alone = model({"Emulator": HMCODE}, SIMULATED, SHARED | {"H0": H0, "c_min": 2.5})
    assert pytest.approx(67.4, abs=0.2) == H0
    assert found["derived"]["zrei"] == pytest.approx(7.7, abs=0.1)
    assert found["loglikes"][SHEAR] == pytest.approx(alone.loglike([])[0], rel=1e-9)


@pytest.mark.slow
def test_both_take_the_neutrino_mass(code):
    three = {"camb": {"num_massive_neutrinos": 3}, "classy": {"deg_ncdm": 3, "N_ur": 0.00641}}
    mass = {"mnu": 0.3} if code == "camb" else {"m_ncdm": 0.1}
    found = beside(code, mass, {"physics": "halofit"}, three[code]).logposterior([0.055], True)
    params = SHARED | {"H0": found["derived"]["H0"], "m_ncdm": 0.1}
    alone = model({"Emulator": {"physics": "halofit"}}, SIMULATED, params)
    assert found["loglikes"][SHEAR] == pytest.approx(alone.loglike([])[0], rel=1e-6)


@pytest.mark.parametrize(
    ("params", "extra_args", "message"),
    [
        ({"mnu": 0.3}, {}, "has m_ncdm = 0.06"),
        ({"w": -0.9}, {}, "not trained on w0_fld"),
        ({"HMCode_A_baryon": 2.5}, {}, "not trained on HMCode_A_baryon"),
        ({}, {"nnu": 3.3}, "do not see one cosmology"),
        ({}, {"pivot_scalar": 0.002}, "do not see one cosmology"),
        ({"nrun": uniform(-0.1, 0.1) | {"ref": 0}}, {}, "do not see one cosmology"),
        ({"ns": {"value": 1, "drop": True}, "n_s": 0.9}, {}, "do not see one cosmology"),
    ],
)
def test_two_cosmologies_are_refused(params, extra_args, message):
    pytest.importorskip("camb", reason="needs camb")
    with pytest.raises(LoggedError, match=message):
        beside("camb", params, extra_args=extra_args)


def test_the_code_supplies_the_sound_horizon():
    camb = pytest.importorskip("camb", reason="needs camb")
    found = beside("camb", {"YHe": 0.28, "rdrag": None}).logposterior([0.055], True)["derived"]
    given = camb.set_params(H0=found["H0"], ombh2=0.0224, omch2=0.12, YHe=0.28)
    assert found["rdrag"] == pytest.approx(camb.get_background(given).get_derived_params()["rdrag"])


@pytest.mark.slow
def test_post_gives_feedback_to_the_emulator_alone(tmp_path):
    pytest.importorskip("camb", reason="needs camb")
    params = SHARED | TAU | {"H0": 67, "mnu": 0.06}
    del params["shear_A_IA"]
    theory = {"camb": {"extra_args": CODES["camb"][0]}}
    info = {"theory": theory, "likelihood": {"cmb": CMB}, "params": params}
    run(info | {"sampler": {"evaluate": {"N": 2}}, "output": str(tmp_path / "c")})
    added = {"theory": block({"Emulator": {"physics": "hmcode2020"}})}
    added["likelihood"] = block({"CosmicShear": {"simulate": {"physics": "hmcode2016"}}})
    added["params"] = {"shear_A_IA": 0.3, "HMCode_logT_AGN": 8.1}
    job = {"output": str(tmp_path / "c"), "post": {"suffix": "shear", "add": added}}
    alone = model(added["theory"], added["likelihood"], SHARED | added["params"] | {"H0": 67})
    chi2, _ = post(job)[1].samples(combined=True)[f"chi2__{SHEAR}"]
    assert chi2 == pytest.approx(-2 * alone.loglike([])[0], rel=1e-6)


@pytest.mark.slow
def test_post_adds_shear_to_a_cmb_chain(code, tmp_path, monkeypatch):
    extra_args, own = CODES[code]
    params = SHARED | TAU | own | dict.fromkeys(["H0", "omegam", "zrei"])
    params |= {"omegach2": uniform(0.001, 0.99) | {"ref": {"min": 0.119, "max": 0.121}}}
    del params["shear_A_IA"]
    info = {"theory": {code: {"extra_args": extra_args}}, "likelihood": {"cmb": CMB}}
    info |= {"params": params, "sampler": {"evaluate": {"N": 2}}, "output": str(tmp_path / "c")}
    chain = run(info)[1].products()["sample"]
    expected = [
        -2 * model({"Emulator": HMCODE}, SIMULATED, SHARED | row.to_dict()).loglike([])[0]
        for _, row in chain[["omegach2", "H0"]].iterrows()
    ]
    added = {"theory": block({"Emulator": HMCODE}), "likelihood": block(SIMULATED)}
    added["params"] = {"shear_A_IA": 0.3, "S8": None}
    wrapper = pytest.importorskip(f"cobaya.theories.{code}")
    stock = getattr(wrapper, "CAMB" if code == "camb" else code)
    monkeypatch.setattr(stock, "calculate", lambda *_, **__: pytest.exit("it was run again"))
    for suffix, removed in (("kept", {}), ("removed", {"theory": code})):
        job = {"suffix": suffix, "add": added, "remove": removed}
        found = post({"output": info["output"], "post": job})[1].samples(combined=True)
        assert list(found[f"chi2__{SHEAR}"]) == pytest.approx(expected, rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("new", ["MopedEmulator", "CLASS"])
def test_post_swaps_our_theories(request, tmp_path, new):
    if new == "CLASS":
        request.getfixturevalue("classy")
    info = example("quickstart", sampler={"evaluate": {"N": 2}}, output=str(tmp_path / "c"))
    info["likelihood"]["other"] = "lambda gain: 0"
    info["params"]["gain"] = uniform(0, 1)
    chain = run(info)[1].products()["sample"]
    shear = {SHEAR: info["likelihood"][SHEAR]}
    job = {"suffix": "swapped", "add": {"theory": block({new: HMCODE}), "likelihood": shear}}
    job["remove"] = {"likelihood": SHEAR}
    with pytest.raises(LoggedError, match="put the old one under `remove`"):
        post({"output": info["output"], "post": job})
    job["remove"]["theory"] = "kids_emu_likelihoods.Emulator"
    found = post({"output": info["output"], "post": job, "force": True})[1].samples(combined=True)
    np.testing.assert_allclose(found["chi2"], chain["chi2"], atol=0.1, rtol=0.01)
    assert not np.array_equal(found["chi2"], chain["chi2"])

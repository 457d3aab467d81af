"""Every cosmological parameter reaches the theory, whatever else names it."""

import numpy as np
import pytest
from cobaya.likelihood import Likelihood
from cobaya.log import LoggedError
from helpers import HMCODE, PLANCK, SIMULATED, example, model, only, uniform
from hypothesis import given
from hypothesis import strategies as st

from kids_emu_likelihoods import Posterior, PowerSpectrum

FIXED = PLANCK | {"shear_A_IA": 0}
SHEAR, JLA = (f"kids_emu_likelihoods.{name}" for name in ("CosmicShear", "JLABinned"))
FLUID = {"extra_args": {"Omega_Lambda": 0}}


@pytest.fixture(params=["Emulator", "CLASS"])
def theory(request):
    if request.param == "CLASS":
        request.getfixturevalue("classy")
    return request.param


def ways_to_name(name):
    """Likelihoods of 1 that take the parameter, one for each way that Cobaya has."""

    class Flat(Likelihood):
        def logp(self, **_):
            return 0

    def subclass(**attributes):
        return {"external": type("Named", (Flat,), attributes)}

    return {
        "argument": f"lambda {name}: 0 * {name}",
        "optional argument": f"lambda x, {name}=1: 0",
        "requires": {"external": "lambda _self: 0", "requires": [name]},
        "input_params": {"external": "lambda **given: 0", "input_params": [name]},
        "params": subclass(params={name: None}),
        "prefix": subclass(input_params_prefix=name),
        "support": subclass(get_can_support_params=lambda self: [name]),
    }


def loglikes(run, *point):
    return run.loglikes(point, as_dict=True, return_derived=False)


def test_a_likelihood_on_h0_leaves_it_to_the_theory(theory):
    params = {"H0": uniform(60, 80), "omega_cdm": 0.2, "omega_b": 0.025, "Omega_m": None}
    run = model({theory: {}}, {"JLABinned": {}, "H0.riess2020": {}}, params)
    assert run.logposterior([75], as_dict=True)["derived"]["Omega_m"] == pytest.approx(0.4)


@pytest.mark.slow
@pytest.mark.parametrize("way", ways_to_name("x"))
def test_each_way_to_name_a_parameter(way):
    params = FIXED | {"c_min": uniform(2, 3), "x": 0}
    alone = model({"Emulator": HMCODE}, SIMULATED, FIXED | {"c_min": uniform(2, 3)})
    likelihoods = SIMULATED | {"named": ways_to_name("c_min")[way], "other": "lambda x: 0"}
    named = model({"Emulator": HMCODE}, likelihoods, params)
    assert loglikes(named, 2.1)[SHEAR] == loglikes(alone, 2.1)[SHEAR] != loglikes(named, 3)[SHEAR]


@pytest.mark.parametrize(
    ("name", "value"), [("w", -0.7), ("omega_cdm", 0.2), ("omegak", 0.1), ("mnu", 1), ("N_ur", 9)]
)
def test_distances_follow_a_named_parameter(theory, name, value):
    params = {name: uniform(value - 1, value + 1) | {"ref": value}}
    options = FLUID | {"outside": "reject" if theory == "Emulator" else "error"}
    alone = model({theory: options}, {"JLABinned": {}}, params)
    named = model({theory: options}, {"JLABinned": {}, "named": f"lambda {name}: 0"}, params)
    assert loglikes(named, value)[JLA] == loglikes(alone, value)[JLA] > -np.inf


@pytest.mark.parametrize("code", ["CLASS", "classy"])
def test_class_is_asked_for_the_parameters_that_no_list_has(classy, code):
    params = {"omega_cdm": uniform(0.1, 0.2), "DM_annihilation_efficiency": 1e-25, "gain": 2}
    named = "lambda omega_cdm, DM_annihilation_efficiency, gain: 0"
    run = model({code: {}}, {"JLABinned": {}, "named": named}, params)
    assert only(run.theory).input_params == ["omega_cdm", "DM_annihilation_efficiency"]


@pytest.mark.parametrize("name", ["alpha_s", "N_ur", "Neff", "nnu", "w0_fld", "theta_s_100"])
def test_a_named_parameter_that_the_emulator_lacks_is_refused(name):
    with pytest.raises(LoggedError, match=name):
        model({"Emulator": HMCODE}, SIMULATED | {"named": f"lambda {name}: 0"}, FIXED | {name: 1})


@pytest.mark.parametrize(("code", "name"), [("classy", "omk"), ("camb", "Omega_k")])
def test_a_named_parameter_that_a_stock_theory_does_not_know_is_refused(code, name):
    pytest.importorskip(code, reason=f"needs {code}")
    likelihoods = {"JLABinned": {}, "named": f"lambda {name}: 0"}
    with pytest.raises(LoggedError, match=f"does not know {name}"):
        model({code: {}}, likelihoods, {"H0": 70, name: 0.1})
    own = {"classy": "Omega_k", "camb": "omk"}[code]
    params = {"H0": 70, own: f"lambda {name}: {name}"}
    flat, curved = (model({code: {}}, likelihoods, params | {name: k}) for k in (0, 0.1))
    assert abs(flat.loglike([])[0] - curved.loglike([])[0]) > 0.1


def test_a_named_parameter_that_defines_another_is_not_given_twice():
    params = {"H0": uniform(60, 80), "h": "lambda H0: H0 / 100", "omega_cdm": 0.2, "omega_b": 0.025}
    likelihoods = {"JLABinned": {}, "H0.riess2020": {}}
    run = model({"Emulator": {}}, likelihoods, params | {"Omega_m": None})
    assert run.logposterior([75], as_dict=True)["derived"]["Omega_m"] == pytest.approx(0.4)


@pytest.mark.slow
def test_nucleosynthesis_as_a_likelihood_is_the_same_as_a_prior():
    gaussian = "lambda omega_b: stats.norm.logpdf(omega_b, 0.0222, 0.0005)"
    info = example("quickstart")
    info["params"]["omega_b"] = uniform(0.019, 0.026)
    as_prior = Posterior(info | {"prior": {"bbn": gaussian}})
    as_likelihood = Posterior(info | {"likelihood": info["likelihood"] | {"bbn": gaussian}})
    points = as_prior.model.prior.sample(5, ignore_external=True, random_state=0)
    np.testing.assert_allclose(as_likelihood(points), as_prior(points), rtol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("physics", ["halofit", "hmcode2020"])
def test_mnu_is_the_total_mass(physics):
    fixed = FIXED | ({"log10T_heat_hmcode": 7.8} if physics == "hmcode2020" else {})
    ways = [{"m_ncdm": 0.05}, {"mnu": 0.15}, {"m_ncdm": {"value": 0.15, "renames": "mnu"}}]
    found = [
        model({"Emulator": {"physics": physics}}, SIMULATED, fixed | way | {"omegam": None})
        .logposterior([], as_dict=True)
        for way in ways
    ]  # fmt: skip
    for result in found:
        assert result["logpost"] == pytest.approx(found[0]["logpost"], rel=1e-6)
        omega_m = result["derived"]["omegam"] * PLANCK["h"] ** 2
        assert omega_m == pytest.approx(0.1424 + 0.15 / 93.14, rel=1e-5)


@pytest.mark.parametrize(
    "options", [{}, {"physics": "halofit"}, {"extra_args": {"N_ncdm": 1, "N_ur": 2.0328}}]
)
def test_mnu_on_each_theory(theory, options):
    params = {"mnu": uniform(0.06, 1), "omega_cdm": 0.12, "omega_b": 0.0224, "omega_m": None}
    run = model({theory: options}, {"JLABinned": {}}, params | {"m_ncdm": None})
    derived = run.logposterior([0.6], as_dict=True)["derived"]
    assert derived["omega_m"] == pytest.approx(0.1424 + 0.6 / 93.14, rel=1e-5)
    assert derived["m_ncdm"] == pytest.approx(0.6 if "extra_args" in options else 0.2)


def test_mnu_is_derived_and_taken_with_no_sampler(theory):
    params = {"h": uniform(0.6, 0.8), "m_ncdm": 0.1, "mnu": None}
    run = model({theory: {"physics": "halofit"}}, {"JLABinned": {}}, params)
    assert run.logposterior([0.7], as_dict=True)["derived"]["mnu"] == pytest.approx(0.3)
    power = PowerSpectrum([0], [1], "halofit")
    assert power(**PLANCK, mnu=0.3) == pytest.approx(power(**PLANCK, m_ncdm=0.1))


@pytest.mark.parametrize(
    ("options", "params", "message"),
    [
        (HMCODE, {"mnu": 0.3}, "has m_ncdm = 0.06.*Remove mnu"),
        ({"physics": "halofit"}, {"mnu": 0.3, "m_ncdm": 0.1}, "both set the same quantity"),
        ({"extra_args": {"N_ur": 3}}, {"mnu": 0.3}, "needs massive neutrinos"),
        (
            {"extra_args": {"N_ncdm": 1, "deg_ncdm": 3}},
            {"m_ncdm": {"value": 0.06, "renames": "mnu"}},
            "calls it their sum",
        ),
    ],
)
def test_neutrinos_that_are_refused(theory, options, params, message):
    with pytest.raises(LoggedError, match=message):
        model({theory: options}, {"JLABinned": {}}, params | {"h": uniform(0.6, 0.8)})


@pytest.fixture(scope="module")
def free_wa(classy):
    info = example("jla_binned")
    info["params"]["wa_fld"] = uniform(-3, 2.5)
    (options,) = info["theory"].values()
    names = ("Emulator", "CLASS")
    return [Posterior(info | {"theory": {f"kids_emu_likelihoods.{n}": options}}) for n in names]


@given(st.floats(0.01, 0.6), st.floats(-1.9, -0.1), st.floats(0, 0.4))
def test_early_dark_energy_has_the_prior_that_it_has_on_class(free_wa, Omega_m, w0, w_early):
    point = [Omega_m, w0, w_early - w0]
    fast, exact = free_wa
    assert fast(point) == pytest.approx(exact(point), rel=1e-3)
    assert fast([point, point]) == pytest.approx([exact(point)] * 2, rel=1e-3)


@pytest.mark.parametrize("version", [2015, "2015", "16"])
def test_the_other_names_of_hmcode_2016(version):
    params = FIXED | {"c_min": 2.5}
    settings = {"N_ncdm": 1, "m_ncdm": 0.06, "N_ur": 2.0328, "hmcode_version": version}
    found = [
        model({"Emulator": options}, SIMULATED, params).logpost([])
        for options in (HMCODE, {"extra_args": settings}, HMCODE | {"extra_args": settings})
    ]
    assert found[0] == found[1] == found[2]

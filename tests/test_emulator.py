"""The Emulator theory: what it supplies, and what it refuses."""

import shutil
import sys

import numpy as np
import pytest
from cobaya.log import LoggedError
from helpers import HMCODE, PLANCK, SIMULATED, model, only, reference, uniform

from kids_emu_likelihoods.cosmology.parameters import without
from kids_emu_likelihoods.emulation.trained_files import shipped

FIXED = PLANCK | {"shear_A_IA": 0}
SETTINGS = reference("kv450_hmcode2016")["extra_args"]
AS_S8 = without(FIXED, ["ln_A_s_1e10"])


def emulator(params=FIXED, options=HMCODE, likelihood=SIMULATED, **rest):
    return model({"Emulator": options}, likelihood, params, **rest)


@pytest.mark.parametrize(
    ("params", "options", "message"),
    [
        ({"w0_fld": -0.9}, {}, "not trained on w0_fld"),
        ({"w": uniform(-1.2, -0.8)}, {}, "not trained on w0_fld"),
        ({"Omega_k": 0.01}, {}, "not trained on Omega_k"),
        ({"m_ncdm": 0.1}, {}, "has m_ncdm = 0.06"),
        ({}, {"extra_args": {"non linear": "halofit"}}, "has non_linear = hmcode"),
        ({}, {"extra_args": {"hmcode_version": 2020}}, "has hmcode_version = 2016"),
        ({}, {"extra_args": {"c_min": [2.5]}}, "c_min must be one number"),
        ({"sigma8": 0.8}, {}, "both set the amplitude"),
        ({"H0": 70}, {}, "both set the same quantity"),
        ({"ns": 0.96}, {}, "given twice"),
        ({"age": None}, {}, "cannot supply age"),
        ({"n_s": uniform(0.5, 1)}, {}, r"prior reaches n_s = 0.5, outside the trained 0.7"),
        ({"h": {"prior": {"dist": "norm", "loc": 0.7, "scale": 0.1}}}, {}, "prior reaches h"),
        (
            {"x": uniform(0, 1) | {"drop": True}, "h": "lambda x: 0.7 + x * (1 - x)"},
            {},
            "reaches h",
        ),
        ({"ln_A_s_1e10": uniform(2, 6)}, {}, "ln_A_s_1e10 = 6.*outside: class"),
        ({}, {"physics": "hmcode"}, "neither a trained file nor one of.*hmcode2016"),
        ({}, {"physics": None}, "No shipped emulator agrees.*physics: hmcode2016"),
        ({}, {"outside": "extrapolate"}, "error, class, reject"),
        ({}, {"bounds": {"age": [1, 2]}}, "`bounds` names age"),
        ({}, {"bounds": {"S8": 1}}, r"\[low, high\]"),
    ],
)
def test_refused_at_start_up(params, options, message):
    with pytest.raises(LoggedError, match=message):
        emulator(FIXED | params, HMCODE | options)


def test_a_missing_parameter_is_named():
    with pytest.raises(LoggedError, match="needs omega_b or Omega_b"):
        emulator(without(FIXED, ["omega_b"]))


@pytest.mark.parametrize(
    ("product", "message"),
    [
        ({"Cl": {"tt": 100}}, "cannot supply Cl"),
        ({"Omega_b": {"z": [0]}}, "cannot supply Omega_b"),
        ({"sigma_R": {"z": [0], "R": [8]}}, "cannot supply sigma_R"),
        ({"Pk_grid": {"z": [6], "k_max": 1}}, "ends at z = 5"),
        ({"Pk_grid": {"z": [1], "k_max": 100}}, "k = 40"),
        ({"Pk_grid": {"z": [1], "k_max": 1, "vars_pairs": [["Weyl", "Weyl"]]}}, "total matter"),
    ],
)
def test_refused_products(product, message):
    with pytest.raises(LoggedError, match=message):
        emulator().add_requirements(product)


def test_extra_args_choose_the_physics():
    params = FIXED | {"c_min": 2.5}
    named, matched = emulator(params), emulator(params, {"extra_args": SETTINGS})
    assert named.logpost([]) == matched.logpost([])


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:9000] + b"?" + b[9001:], lambda b: b""]
)
def test_damaged_file(tmp_path, damage):
    file = tmp_path / "mine.npz"
    file.write_bytes(damage(shipped()["hmcode2016"].read_bytes()))
    with pytest.raises(LoggedError, match=r"mine\.npz is damaged"):
        emulator(options={"physics": str(file)})


def test_a_copy_of_a_trained_file_is_the_same_physics(tmp_path):
    copy = shutil.copy(shipped()["hmcode2016"], tmp_path / "mine.npz")
    assert emulator(options={"physics": str(copy)}).logpost([]) == emulator().logpost([])


@pytest.mark.parametrize("theory", [{"CLASS": HMCODE}, {"Emulator": HMCODE | {"outside": "class"}}])
def test_without_classy(monkeypatch, theory):
    monkeypatch.setitem(sys.modules, "classy", None)
    with pytest.raises(LoggedError, match="pip install classy"):
        model(theory, SIMULATED, FIXED)


@pytest.mark.slow
def test_bounds_and_external_priors_count_in_the_range_check():
    params = AS_S8 | {"S8": uniform(0, 13), "omega_cdm": uniform(0.01, 0.99)}
    with pytest.raises(LoggedError, match="prior reaches"):
        emulator(params)
    bounded = emulator(params, HMCODE | {"bounds": {"logA": [1.7, 5]}})
    assert bounded.logpost({"S8": 5, "omega_cdm": 0.1}) == -np.inf
    assert np.isfinite(bounded.logpost({"S8": 5, "omega_cdm": 0.8}))
    cut = emulator(
        FIXED | {"h": uniform(0.6, 1)}, prior={"cut": "lambda h: 0 if h < 0.8 else -np.inf"}
    )
    assert np.isfinite(cut.logpost([0.7]))


def test_the_kids1000_prior_is_accepted():
    ranges = {"omega_cdm": (0.051, 0.255), "omega_b": (0.019, 0.026), "h": (0.64, 0.82)}
    ranges |= {"n_s": (0.84, 1.1), "S8": (0.1, 1.3), "c_min": (2, 3.13)}
    run = emulator({name: uniform(*limits) for name, limits in ranges.items()})
    assert all(np.isfinite(run.logpost(point)) for point in run.prior.sample(300, random_state=0))


def test_an_excess_that_start_up_misses_stops_the_run():
    sliver = {"x": uniform(0, 1) | {"drop": True}, "h": "lambda x: 0.9 if x == 0.123 else 0.7"}
    with pytest.raises(LoggedError, match=r"has reached h = 0\.9"):
        emulator(FIXED | sliver).logpost([0.123])


def test_the_far_tail_of_a_gaussian_prior_is_rejected_aloud(caplog):
    run = emulator(FIXED | {"omega_b": {"prior": {"dist": "norm", "loc": 0.0222, "scale": 0.0005}}})
    assert run.logpost([0.0275]) == -np.inf
    assert "5σ of an unbounded prior" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("theory", ["Emulator", "CLASS"])
def test_outside_reject(request, theory):
    if theory == "CLASS":
        request.getfixturevalue("classy")
    run = model({theory: HMCODE | {"outside": "reject"}}, SIMULATED, FIXED | {"h": uniform(0.5, 1)})
    assert run.logpost([0.9]) == -np.inf < run.logpost([0.8])


@pytest.mark.slow
def test_outside_class_meets_the_emulator_at_its_edge(classy):
    params = FIXED | {"h": uniform(0.5, 1), "S8": None}
    run = emulator(params, HMCODE | {"outside": "class"})
    inside, outside = run.logposterior([0.85]), run.logposterior([0.85001])
    assert type(only(run.theory).cosmology).__name__ == "Solver"
    assert outside.logpost == pytest.approx(inside.logpost, abs=0.1)
    assert outside.derived == pytest.approx(inside.derived, rel=2e-4)


@pytest.mark.slow
def test_standard_products_match_class(classy):
    z, k = np.array([0, 0.35, 1.1, 2]), np.geomspace(1e-3, 10, 200)
    wanted = {
        name: {"z": z}
        for name in ("Hubble", "angular_diameter_distance", "comoving_radial_distance")
    }
    results = []
    for theory in ("Emulator", "CLASS"):
        run = model({theory: HMCODE}, SIMULATED, FIXED | {"c_min": 2.4})
        run.add_requirements(wanted | {"Pk_interpolator": {"z": z, "k_max": 10}, "rdrag": None})
        run.logposterior([])
        provider = run.provider
        background = [getattr(provider, f"get_{name}")(z) for name in wanted]
        power = [provider.get_Pk_interpolator(nonlinear=kind).P(z, k) for kind in (False, True)]
        results.append((background, *power, provider.get_param("rdrag")))
    for ours, theirs, tolerance in zip(*results, (1e-5, 1e-3, 3e-3, 1e-4), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=1e-6)


def test_a_rejected_step_does_not_leave_its_tables_behind():
    run = emulator(FIXED | {"h": uniform(0.6, 0.8), "shear_A_IA": uniform(-1, 1)})
    expected = run.logpost({"h": 0.7, "shear_A_IA": 0.5}, cached=False)
    run.logpost({"h": 0.65, "shear_A_IA": 0.5})
    run.logpost({"h": 0.7, "shear_A_IA": 0.1})
    assert run.logpost({"h": 0.7, "shear_A_IA": 0.5}) == expected
    likelihood = only(run.likelihood)
    residual = likelihood.prediction(shear_A_IA=0.1) - likelihood.data
    loglike = run.loglike({"h": 0.7, "shear_A_IA": 0.1}, return_derived=False)
    assert residual @ np.linalg.solve(likelihood.covariance, residual) == pytest.approx(
        -2 * loglike
    )


def test_agn_is_refused_on_top_of_the_theory_own_feedback():
    agn = {"CosmicShear": {"simulate": True, "baryons": "AGN"}}
    with pytest.raises(LoggedError, match="its own, through c_min"):
        emulator(FIXED | {"c_min": uniform(2, 3)}, likelihood=agn)
    assert list(emulator(likelihood=agn).parameterization.sampled_params()) == ["shear_A_bary"]

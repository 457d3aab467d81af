"""`kids-emu fisher`, against chains and Cobaya's minimiser."""

from pathlib import Path

import numpy as np
import pytest
from cobaya import get_model, run
from cobaya.yaml import yaml_dump
from helpers import PLANCK, example, only, uniform
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import minimize

from kids_emu_likelihoods import Posterior
from kids_emu_likelihoods.cli import main
from kids_emu_likelihoods.fisher import check, fisher
from kids_emu_likelihoods.inference.walls import WalledGaussian


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(info):
    Path("run.yaml").write_text(yaml_dump(info))
    return "run.yaml"


def toy(ln_likelihood, prior=None, **params):
    info = {"likelihood": {"toy": f"lambda {', '.join(params)}: {ln_likelihood}"}, "params": params}
    return written(info | ({"prior": {"wall": prior}} if prior else {}))


def by_name(forecast, values):
    return dict(zip(forecast.names, values, strict=True))


@pytest.fixture
def slow(monkeypatch):
    """Every posterior counts as too slow to sample, as on CLASS."""
    monkeypatch.setattr(check, "PATIENCE", -1)


@pytest.mark.slow
@pytest.mark.lengthy
def test_a_gaussian_posterior_has_the_chains_errors_and_cobaya_reads_the_covmat():
    info = example("quickstart")
    only(info["likelihood"])["simulate"] |= {"area": 15000, "seed": 1}
    info["likelihood"]["kids_emu_likelihoods.JLABinned"] = None
    info["params"] |= {"omega_b": 0.0224, "h": 0.7, "c_min": 2.6}
    forecast = fisher(written(info))
    mcmc = {"covmat": "run.fisher.covmat", "learn_proposal": False, "Rminus1_stop": 0}
    sampler = run(info | {"sampler": {"mcmc": mcmc | {"max_samples": 12000, "seed": 0}}})[1]
    samples = sampler.products(skip_samples=0.1, to_getdist=True)["sample"]
    for name, value, error in zip(forecast.names, forecast.best_fit, forecast.errors, strict=True):
        assert samples.std(name) == pytest.approx(error, rel=0.15)
        assert samples.mean(name) == pytest.approx(value, abs=0.3 * error)
    assert 0.15 < len(samples.weights) / samples.weights.sum() < 0.6


@pytest.mark.slow
def test_any_likelihood_with_correlations():
    covariance = [[0.04, 0.05], [0.05, 0.09]]
    info = {
        "likelihood": {
            "gaussian_mixture": {
                "means": [1, 2],
                "covs": covariance,
                "input_params": ["a", "b"],
                "output_params": [],
            }
        },
        "params": {name: {"prior": {"min": -50, "max": 50}, "ref": 0} for name in "ab"},
    }
    forecast = fisher(written(info))
    np.testing.assert_allclose(forecast.best_fit, [1, 2], atol=1e-3)
    np.testing.assert_allclose(forecast.covariance, covariance, rtol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [{"dist": "cauchy"}, {"dist": "t", "df": 2}])
def test_a_prior_with_no_variance(shape):
    info = example("jla_binned")
    info["params"]["w0_fld"]["prior"] = shape | {"loc": -1, "scale": 0.05}
    forecast, model = fisher(written(info)), get_model(info)
    best = minimize(lambda x: -model.logpost(x), [0.3, -1], method="Nelder-Mead")
    assert -model.logpost(forecast.best_fit[:2]) < best.fun + 0.002
    Omega_m, w = np.meshgrid(np.linspace(0.002, 0.6, 100), np.linspace(-3, 0, 300))
    weights = np.exp(Posterior(info)(np.c_[Omega_m.flat, w.flat]) + best.fun)
    assert forecast.sd[1] == pytest.approx(np.cov(w.flat, aweights=weights) ** 0.5, rel=0.05)


@pytest.mark.slow
def test_a_best_fit_on_the_edge_of_bounds(kids450_data):
    info = example("kids450")
    forecast = fisher(written(info))
    assert "ln_A_s_1e10" in forecast.at_edge
    theirs = run(info | {"sampler": {"minimize": {"seed": 0}}})[1].products()["minimum"]
    model = get_model(info)
    assert -model.logpost(forecast.best_fit[: model.prior.d()]) < theirs["minuslogpost"] + 0.01


def test_one_parameter_and_the_commands_errors(capsys):
    info = example("quickstart") | {"params": PLANCK}
    only(info["likelihood"])["dz_sigma"] = 0
    main(["fisher", written(info)])
    assert "shear_A_IA" in capsys.readouterr().out
    with pytest.raises(SystemExit, match=r"exists.*--force"):
        main(["fisher", "run.yaml"])
    with pytest.raises(SystemExit, match="has no S9"):
        main(["fisher", "run.yaml", "-f", "--params", "S9"])


@pytest.mark.slow
def test_every_kind_of_limit_holds_the_errors_in():
    info = example("quickstart")
    only(info["theory"])["bounds"] = {"Omega_m": [0.27, 0.28], "h": [0.69, 0.71]}
    info["params"]["c_min"]["prior"] = {"dist": "loguniform", "a": 2, "b": 3.13}
    forecast = fisher(written(info))
    widths = by_name(forecast, forecast.sd)
    for name, width in {"Omega_m": 0.01, "h": 0.02, "c_min": 1.13}.items():
        assert widths[name] == pytest.approx(width / 12**0.5, rel=0.05)


def test_a_flat_prior_is_a_wall_and_no_gaussian():
    forecast = fisher(toy("-(a**2 + b**2) / 2", a=uniform(-2, 2), b=uniform(-3.5, 3.5)))
    expected = [stats.truncnorm(-end, end).std() for end in (2, 3.5)]  # and not 0.76 and 0.90
    np.testing.assert_allclose(forecast.errors, expected, rtol=2e-3)
    np.testing.assert_allclose(forecast.sd, expected, rtol=0.03)


@given(st.floats(-3, 3), st.floats(-3, 1), st.floats(-30, 30))
def test_the_gaussian_between_one_pair_of_walls(log_width, low, pull):
    width, one = 10**log_width, np.ones(1)
    walls = np.eye(1), low * one, (low + 2) * one
    mean, variance = WalledGaussian(0 * one, pull * one, np.eye(1) / width**2, *walls, one).moments
    x = np.linspace(low, low + 2, 400_001)
    weights = np.exp((ln := pull * x - (x / width) ** 2 / 2) - ln.max())
    if (sd := np.cov(x, aweights=weights, bias=True) ** 0.5) > 1e-4:
        assert mean[0] == pytest.approx(np.average(x, weights=weights), abs=0.02 * sd)
        assert variance[0, 0] ** 0.5 == pytest.approx(sd, rel=0.02)
    assert low <= mean[0] <= low + 2


@pytest.mark.slow
def test_a_dark_energy_forecast_has_the_widths_of_its_chain():
    truth = {"S8": 0.8, "omega_cdm": 0.12, "h": 0.68, "log10T_heat_hmcode": 7.8}
    info = example("quickstart")
    only(info["theory"])["physics"] = "hmcode2020"
    survey = {"area": 15000, "density": 20, "physics": "hmcode2020", "truth": truth}
    info["likelihood"] = {"kids_emu_likelihoods.CosmicShear": {"simulate": survey}}
    info["params"] = truth | {"omega_b": 0.0224, "n_s": 0.965, "S8": uniform(0.6, 1)}
    info["params"] |= {"omega_cdm": uniform(0.08, 0.2)}
    info["params"] |= {"w0_fld": uniform(-1.3, -0.7), "wa_fld": uniform(-1.5, 0.4)}
    forecast = fisher(written(info))
    # From 16,000 accepted steps of Cobaya's mcmc.
    for name, (mean, sd) in {"w0_fld": (-0.928, 0.111), "wa_fld": (-0.347, 0.456)}.items():
        assert by_name(forecast, forecast.mean)[name] == pytest.approx(mean, abs=0.1 * sd)
        assert by_name(forecast, forecast.sd)[name] == pytest.approx(sd, rel=0.05)
    assert by_name(forecast, forecast.best_fit)["wa_fld"] == pytest.approx(0, abs=0.01)


@pytest.mark.slow
def test_kv450_has_no_fisher_error_on_omega_m(kv450_data):
    forecast = fisher(written(example("kv450")))
    row = next(line for line in str(forecast).splitlines() if line.startswith("Omega_m"))
    _, best, error, mean, sd = row.split()
    assert (float(best), error) == (pytest.approx(0.11, abs=0.01), "—")
    assert (float(mean), float(sd)) == pytest.approx((0.255, 0.093), abs=0.008)  # as in a chain
    assert np.isnan(forecast.covariance[forecast.names.index("Omega_m")]).all()
    assert by_name(forecast, forecast.errors)["kv450_Ac"] == pytest.approx(0.13, rel=0.02)
    np.linalg.cholesky(np.loadtxt("run.fisher.covmat"))


BANANA = "-(a**2 + (b - a**2) ** 2 / 0.25) / 2"


def test_a_banana_has_its_real_widths():
    forecast = fisher(toy(BANANA, a=uniform(-6, 6), b=uniform(-5, 40)))
    assert np.isnan(forecast.errors[1])
    np.testing.assert_allclose(forecast.mean, [0, 1], atol=0.06)
    np.testing.assert_allclose(forecast.sd, [1, 1.5], rtol=0.07)


def test_a_second_mode_is_counted():
    modes = "np.logaddexp(-((a - 2) ** 2) / 0.08, 1 - (a + 2) ** 2 / 0.08)"
    forecast = fisher(toy(modes, a=uniform(-4, 4) | {"ref": 2.1}))
    assert forecast.best_fit[0] == pytest.approx(-2, abs=1e-3)
    assert np.isnan(forecast.errors[0])
    assert forecast.mean[0] == pytest.approx(-2 * np.tanh(0.5), abs=0.08)


def test_a_slow_posterior_is_tested_at_a_few_points(slow):
    wide = {"a": uniform(-6, 6), "b": uniform(-5, 40)}
    forecast = fisher(toy("-(a**2 + (b - a) ** 2 / 0.25) / 2", **wide))
    np.testing.assert_allclose(forecast.errors, [1, 1.25**0.5], rtol=1e-3)
    assert np.isnan(forecast.sd).all()
    forecast = fisher(toy(BANANA, **wide), force=True)
    assert np.isnan(forecast.errors).all()
    assert "Run a chain" in str(forecast)
    np.linalg.cholesky(np.loadtxt("run.fisher.covmat"))


@pytest.mark.parametrize(
    ("inside", "best"),
    [("a + 2 * b < 1", (1, 0)), ("a**2 + b**2 < 1", (0.5**0.5, 0.5**0.5))],
)
def test_the_steps_follow_a_wall_in_an_external_prior(inside, best):
    params = {"a": uniform(-5, 5) | {"ref": -0.8}, "b": uniform(-5, 5) | {"ref": 0.3}}
    wall = f"lambda a, b: 0 if {inside} else -np.inf"
    forecast = fisher(toy("-((a - 2) ** 2 + (b - 2) ** 2) * 2", wall, **params))
    np.testing.assert_allclose(forecast.best_fit, best, atol=0.015)
    assert np.isnan(forecast.errors[1])


def test_a_best_fit_near_the_end_of_a_very_wide_prior_and_no_files_for_a_dict():
    info = {"likelihood": {"toy": "lambda a: -0.5 * ((a - 0.01) / 0.001) ** 2"}}
    forecast = fisher(info | {"params": {"a": uniform(0, 1000) | {"ref": 0.01}}})
    assert forecast.best_fit == pytest.approx(0.01, rel=1e-5)
    assert forecast.errors == pytest.approx(0.001, rel=0.01)
    assert not list(Path().iterdir())

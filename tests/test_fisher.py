"""`kids-emu fisher`, against chains and Cobaya's minimiser."""

from pathlib import Path

import numpy as np
import pytest
from cobaya import get_model, run
from cobaya.yaml import yaml_dump
from helpers import PLANCK, example, only
from scipy.optimize import minimize

from kids_emu_likelihoods.cli import main
from kids_emu_likelihoods.fisher import fisher


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(info):
    Path("run.yaml").write_text(yaml_dump(info))
    return "run.yaml"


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


@pytest.mark.parametrize("shape", [{"dist": "cauchy"}, {"dist": "t", "df": 2}])
def test_a_prior_with_no_variance(shape):
    info = example("jla_binned")
    info["params"]["w0_fld"]["prior"] = shape | {"loc": -1, "scale": 0.05}
    forecast, model = fisher(written(info)), get_model(info)
    best = minimize(lambda x: -model.logpost(x), [0.3, -1], method="Nelder-Mead")
    assert -model.logpost(forecast.best_fit[:2]) < best.fun + 0.002
    assert 0.04 < forecast.errors[1] < 0.1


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


def test_every_kind_of_limit_holds_the_errors_in():
    info = example("quickstart")
    only(info["theory"])["bounds"] = {"Omega_m": [0.27, 0.28], "h": [0.69, 0.71]}
    info["params"]["c_min"]["prior"] = {"dist": "loguniform", "a": 2, "b": 3.13}
    forecast = fisher(written(info))
    errors = dict(zip(forecast.names, forecast.errors, strict=True))
    for name, width in {"Omega_m": 0.01, "h": 0.02, "c_min": 1.13}.items():
        assert errors[name] == pytest.approx(width / 12**0.5, rel=0.15)

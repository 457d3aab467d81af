"""`Sampler` against closed forms, the published evidence, and Cobaya's own tools."""

import sys
from pathlib import Path

import closed_forms as forms
import jax
import numpy as np
import pytest
from cobaya import get_model, run
from cobaya.log import LoggedError
from cobaya.yaml import yaml_dump, yaml_load_file
from getdist import loadMCSamples
from helpers import ROOT, block, example, only, uniform
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp

from kids_emu_likelihoods import Posterior
from kids_emu_likelihoods.analysis.chains import Chain
from kids_emu_likelihoods.compiled.functions import Compiled
from kids_emu_likelihoods.fisher import fisher
from kids_emu_likelihoods.inference.sampling import methods, weights
from kids_emu_likelihoods.inference.sampling.mixture import Mixture
from kids_emu_likelihoods.inference.sampling.target import Target
from kids_emu_likelihoods.support.journal import Journal

slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def with_sampler(info, **options):
    options = {"seed": 0, "effective_samples": 2000} | options
    return info | {"sampler": {"kids_emu_likelihoods.Sampler": options}}


def sampled(info, **options):
    return run(with_sampler(info, **options))[1].products()


def assert_right(known, found):
    sample, effective = found["sample"], found["diagnostics"]["effective_samples"]
    assert np.abs((sample.mean() - known.means) / known.widths).max() < 4 / effective**0.5
    widths = np.sqrt(sample.cov().diagonal())
    assert widths == pytest.approx(known.widths, rel=6 / effective**0.5)
    assert found["logZ"] == pytest.approx(known.ln_z, abs=4 * found["logZstd"])
    assert found["logZstd"] < 0.05


FORMS = {
    "two modes": forms.two_modes,
    "a narrow mode": lambda: forms.two_modes(size=6, ratio=3),
    "a funnel": forms.funnel,
    "a banana": forms.banana,
    "piled against bounds": forms.piled,
    "50 dimensions": forms.gaussian,
}


@slow
@pytest.mark.parametrize("method", ["auto", "nuts"])
@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.lengthy] * (n == "50 dimensions")) for n in FORMS]
)
def test_closed_forms(name, method):
    known = forms.gaussian(25) if (name, method) == ("50 dimensions", "nuts") else FORMS[name]()
    found = sampled(known.run, method=method, effective_samples=1000)
    assert found["diagnostics"]["effective_samples"] >= 1000
    assert method == "auto" or found["diagnostics"]["method"] == "nuts"
    assert_right(known, found)


@slow
def test_what_cannot_be_sampled_is_refused_and_writes_no_chain():
    deep = forms.funnel(size=10, depth=3).run | {"output": "c"}
    with pytest.raises(LoggedError, match=r"diverge|do not mix"):
        sampled(deep)
    with pytest.raises(LoggedError, match="Use `method: auto` or `nuts`"):
        sampled(deep | {"force": True}, method="importance")
    assert not Path("c.1.txt").exists() and not Path("c.logZ").exists()


@slow
def test_the_scatter_over_seeds_is_the_stated_error():
    known = forms.banana()
    target, pulls = Target(Posterior(known.run).density), []
    for seed in range(40):
        found = methods.sample(target, "auto", 3000, np.random.default_rng(seed))
        shifts = np.average(found.points.values, 0, found.weights) - known.means
        ln_z, error = found.ln_evidence
        pulls.append([*shifts / known.widths * found.effective**0.5, (ln_z - known.ln_z) / error])
    assert np.sqrt(np.mean(np.square(pulls), axis=0)) == pytest.approx(1, abs=0.35)


def test_the_evidence_has_the_normalised_prior():
    """The external prior is a narrow Gaussian with no constant, so the box hardly samples it."""
    info = forms.run_of("stats.norm.logpdf(x, 1, 0.02).sum()", [uniform(-5, 5)] * 3)
    info["prior"] = {"own": "lambda x0, x1, x2: -0.5 * ((x0-1)**2 + (x1-1)**2 + (x2-1)**2) / 1e-4"}
    found = sampled(info)
    expected = 3 * stats.norm.logpdf(0, 0, np.hypot(0.02, 0.01))
    assert found["logZ"] == pytest.approx(expected, abs=4 * found["logZstd"])
    assert found["logZstd"] < 0.02


@slow
@pytest.mark.parametrize("method", ["importance", "nuts"])
def test_any_prior_and_a_likelihood_that_cannot_be_traced(method):
    priors = [{"dist": "loguniform", "a": 1e-3, "b": 1e3}, {"dist": "halfnorm", "scale": 2}]
    info = forms.run_of("0 if x[0] < 1 else -np.inf", [{"prior": prior} for prior in priors])
    found = sampled(info, method=method, effective_samples=200)
    sample, half = found["sample"], stats.halfnorm(scale=2)
    error = 4 / found["diagnostics"]["effective_samples"] ** 0.5
    ln_first = np.average(np.log10(sample["x0"]), weights=sample["weight"])
    assert ln_first == pytest.approx(-1.5, abs=error * 3 / 12**0.5)
    assert sample.mean()[1] == pytest.approx(half.mean(), abs=error * half.std())
    assert found["logZ"] == pytest.approx(np.log(0.5), abs=4 * found["logZstd"])


def test_nan_is_refused_beside_the_posterior_only():
    code = "-0.5 * (x[0] / 0.1) ** 2 + 0 * np.sqrt({} - x[0])"
    with np.errstate(invalid="ignore"):
        assert sampled(forms.run_of(code.format(0.99), [uniform(-1, 1)]))["sample"].cov() < 0.011
        with pytest.raises(LoggedError, match="form is NaN beside the posterior, at x0 = "):
            sampled(forms.run_of(code.format(0.1), [uniform(-1, 1)]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "hmc"}, "auto, importance"),
        ({"effective_samples": 10}, "effective_samples"),
        ({"effective_samples": "many"}, "effective_samples"),
        ({"seed": -1}, "seed"),
        ({"seed": "one"}, "seed"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(LoggedError, match=message):
        sampled(forms.banana().run, **options)


def supernovae():
    info = example("jla_binned", output="c", prior={"tilt": "lambda w0_fld: -w0_fld**2"})
    only(info["theory"])["bounds"] = {"omega_m": [0.1, 0.5]}
    info["likelihood"]["local"] = "lambda Omega_m: -Omega_m"
    info["params"] |= {
        "omega_m": None,
        "both": {"derived": "lambda chi2__SN, omega_m: chi2__SN + omega_m"},
    }
    return info


def test_the_files_are_cobayas_and_its_tools_read_them():
    found = sampled(info := supernovae())
    model, samples = get_model(info), loadMCSamples("./c", no_cache=True)
    assert samples.sampler == "uncorrelated"
    assert samples.getEffectiveSamplesGaussianKDE(0) == pytest.approx(
        found["diagnostics"]["effective_samples"], rel=0.3
    )
    for _, row in found["sample"].data[:5].iterrows():
        theirs = model.logposterior(row[found["sample"].sampled_params].to_dict(), as_dict=True)
        assert -row["minuslogpost"] == pytest.approx(theirs["logpost"])
        assert -row["minuslogprior__tilt"] == pytest.approx(theirs["logpriors"]["tilt"])
        assert -row["chi2__local"] / 2 == pytest.approx(theirs["loglikes"]["local"])
        assert row[list(theirs["derived"])].to_dict() == pytest.approx(theirs["derived"])
    assert yaml_load_file("c.logZ") == {name: found[name] for name in ("logZ", "logZstd")}
    assert len(Chain.open("c").samples.weights) == len(found["sample"])

    run({"output": "c", "post": {"suffix": "p", "remove": {"prior": {"tilt": None}}}})
    tilted = found["sample"]["weight"] * np.exp(found["sample"]["w0_fld"] ** 2)
    mean = np.average(found["sample"]["w0_fld"], weights=tilted)
    assert Chain.open("c.post.p").samples.mean("w0_fld") == pytest.approx(mean)


def test_the_evidence_with_bounds_is_the_integral_on_a_grid():
    info = example("jla_binned")
    only(info["theory"])["bounds"] = {"omega_m": [0.1, 0.2]}
    info["params"] = {n: 43.1 if n == "jla_M" else p for n, p in info["params"].items()}
    posterior = Posterior(info)
    assert posterior.names == ["Omega_m", "w0_fld"]
    cube = np.stack(np.meshgrid(*[(np.arange(400) + 0.5) / 400] * 2), axis=-1).reshape(-1, 2)
    ln_like = posterior.log_likelihood(posterior.prior_transform(cube))
    found = sampled(info)
    expected = logsumexp(ln_like) - np.log(np.isfinite(ln_like).sum())
    assert found["logZ"] == pytest.approx(expected, abs=0.01 + 4 * found["logZstd"])


CALLS = []


def counted(_self, x0):
    CALLS.append(x0)
    if len(CALLS) == counted.stop_at:
        raise KeyboardInterrupt
    return -50 * x0**2


def test_an_interrupted_run_resumes_to_the_same_chain():
    info = {"likelihood": {"mine": counted}, "params": {"x0": uniform(-1, 1)}, "output": "c"}
    counted.stop_at = 0
    whole, total = sampled(info | {"output": "whole"})["sample"].to_numpy(), len(CALLS)
    CALLS.clear()
    counted.stop_at = total - 2000
    with pytest.raises(KeyboardInterrupt):
        sampled(info)
    with pytest.raises(LoggedError, match="resuming"):
        sampled(info)
    CALLS.clear()
    assert (sampled(info | {"resume": True})["sample"].to_numpy() == whole).all()
    assert 2000 <= len(CALLS) < 5500 and not Path("c.journal.npz").exists()

    CALLS.clear()
    assert sampled(info | {"resume": True})["sample"].to_numpy() == pytest.approx(whole)
    assert not CALLS
    counted.stop_at = 0
    longer = sampled(info | {"resume": True}, effective_samples=8000)
    assert longer["diagnostics"]["effective_samples"] >= 8000


def test_a_journal_is_replayed_only_for_the_same_points_and_function():
    points, file, calls = np.arange(12.0).reshape(6, 2), Path("journal.npz"), []

    def twice(rows):
        calls.append(len(rows))
        return 2 * rows

    file.write_bytes((ROOT / "tests" / "formats" / "journal_1.npz").read_bytes())
    assert (Journal(file).kept("f", twice)(points) == 2 * points).all() and calls == [1]
    assert (Journal(file).kept("f", twice)(points + 1) == 2 * points + 2).all()
    assert (Journal(file).kept("f", lambda rows: -rows)(points) == -points).all()
    file.write_bytes(file.read_bytes()[:100])
    assert (Journal(file).kept("f", twice)(points) == 2 * points).all()


@slow
def test_two_mpi_ranks_give_the_same_chain(mpiexec):
    Path("run.yaml").write_text(yaml_dump(with_sampler(supernovae())))
    mpiexec(sys.executable, "-m", "cobaya", "run", "run.yaml")
    alone = sampled(supernovae() | {"output": "alone"})["sample"].to_numpy()
    np.testing.assert_allclose(np.loadtxt("c.1.txt"), alone, 1e-5, 1e-7)


@slow
def test_class_is_run_only_for_the_final_samples(classy, caplog):
    emulated = sampled(info := example("jla_binned"), effective_samples=5000)
    info |= {"theory": block({"CLASS": only(info["theory"])}), "output": "c"}
    found = sampled(info, effective_samples=150)
    assert "150 effective samples need about 180" in caplog.text
    assert found["diagnostics"]["CLASS_runs"] < 200
    assert found["logZ"] == pytest.approx(emulated["logZ"], abs=0.03)
    row = found["sample"].data.iloc[0]
    point = row[found["sample"].sampled_params].to_dict()
    assert get_model(info).logpost(point) == pytest.approx(-row["minuslogpost"], abs=1e-9)


@slow
def test_kv450_has_its_published_evidence_and_one_best_fit(kv450_data):
    runs = [sampled(example("kv450"), seed=seed, effective_samples=5000) for seed in (1, 2)]
    posterior, forecast = Posterior(example("kv450")), fisher(example("kv450"))
    height = posterior(forecast.best_fit[: len(posterior.names)])
    for found in runs:
        assert found["logZ"] == pytest.approx(-97.67, abs=0.05)
        assert -found["best_fit"]["minuslogpost"] == pytest.approx(height, abs=0.01)


@given(st.integers(1, 4), st.integers(0, 1000))
def test_a_mixture_draws_from_its_own_density(size, seed):
    random = np.random.default_rng(seed)
    roots = np.eye(size) + 0.1 * random.normal(size=(2, size, size))
    means = 0.3 * random.normal(size=(2, size))
    mixture = Mixture(np.array([0.3, 0.7]), means, roots @ roots.mT, np.ones(size))
    units = mixture.draw(4000, random)
    ratios = np.exp(stats.norm.logpdf(units).sum(axis=1) - mixture.ln_density(units))
    assert ratios.mean() == pytest.approx(1, abs=4 * stats.sem(ratios))


@pytest.mark.parametrize("index", [0.4, 0.9])
def test_the_index_of_a_pareto_tail(index):
    drawn = stats.pareto(1 / index).rvs(50_000, random_state=0)
    assert weights.tail_index(np.log(drawn)) == pytest.approx(index, abs=0.15)


@slow
def test_the_gradient_in_unit_coordinates_has_every_parameter():
    """XLA lost the slope in eta_IA here, when the parameters were taken by indexing."""
    info = yaml_load_file(str(ROOT / "benchmarks" / "stage_four.yaml"))
    del info["likelihood"]["smaller"]
    only(info["likelihood"])["simulate"]["nz"]["edges"] = np.linspace(0.1, 2.1, 16).tolist()
    target = Target(Posterior(info).density)
    units, steps = np.full(target.size, 0.1), 2e-3 * np.eye(target.size)
    heights = [target.evaluate(units + sign * steps).ln_posterior() for sign in (1, -1)]
    slopes = Compiled(jax.grad(target._ln_likelihood))(units) - units
    np.testing.assert_allclose(slopes, np.subtract(*heights) / 4e-3, rtol=1e-3, atol=1)


def test_a_mode_far_in_the_tail_of_a_gaussian_prior():
    floor = stats.norm.logpdf(8, 0, 1.09**0.5)
    code = f"np.logaddexp({floor}, stats.norm.logpdf(x[0], 8, 0.3))"
    code += "+ stats.norm.logpdf(x[1:]).sum()"
    priors = [{"prior": {"dist": "norm", "loc": 0, "scale": 1}}, *[uniform(-9, 9)] * 4]
    found = sampled(forms.run_of(code, priors))
    assert found["logZ"] == pytest.approx(floor + np.log(2 / 18**4), abs=0.04)


def test_a_prior_that_is_infinite_at_its_ends():
    info = forms.run_of("np.log(x[0])", [{"prior": {"dist": "beta", "a": 0.1, "b": 0.1}}])
    assert sampled(info)["logZ"] == pytest.approx(np.log(0.5), abs=0.03)


def test_a_finished_run_is_redone_if_its_prior_is_changed():
    sampled(forms.run_of("-50 * x[0] ** 2", [uniform(-1, 1)]) | {"output": "c"})
    info = with_sampler(forms.run_of("-50 * x[0] ** 2", [uniform(0, 1)]) | {"output": "c"})
    assert run(info, resume=True, allow_changes=True)[1].samples()["x0"].min() > 0

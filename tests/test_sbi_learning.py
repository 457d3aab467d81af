"""The learned likelihood, from its networks to a Cobaya run."""

import json
import subprocess
import sys

import numpy as np
import pytest
from cobaya import get_model, run
from cobaya.log import LoggedError
from cobaya.yaml import yaml_dump, yaml_load_file
from helpers import ROOT, only, uniform
from scipy import stats

from kids_emu_likelihoods.cli import main
from kids_emu_likelihoods.sbi import checks
from kids_emu_likelihoods.sbi.config import Config
from kids_emu_likelihoods.sbi.learned import LearnedLikelihood
from kids_emu_likelihoods.sbi.networks import Mixture, mixture_outputs
from kids_emu_likelihoods.sbi.prior import Prior

jax = pytest.importorskip("jax", reason="needs the sbi extra")
for name in ("flowjax", "glass", "healpy"):
    pytest.importorskip(name, reason="needs the sbi extra")

from kids_emu_likelihoods.sbi import campaign, training  # noqa: E402

NEURAL = "kids_emu_likelihoods.NeuralLikelihood"
FORMATS = ROOT / "tests" / "formats"
MAIN = [sys.executable, "-c", "from kids_emu_likelihoods.cli import main; main()"]
TINY = {
    "params": {"S8": [0.5, 1.1], "sbi_A_IA": [-3, 3], "omega_cdm": 0.12, "omega_b": 0.0224}
    | {"h": 0.7, "n_s": 0.96},
    "survey": {"nside": 16, "area": 30000, "bands": 3, "shells": 5},
    "truth": {"S8": 0.8, "sbi_A_IA": 0.5},
    "simulations": {"train": 600, "test": 200, "fiducial": 100},
    "networks": {"flows": 2},
}


@pytest.mark.slow
def test_the_exported_flows_are_flowjaxs():
    random = np.random.default_rng(0)

    def shaken(leaf):
        return (
            leaf + random.normal(0, 0.1, leaf.shape)
            if getattr(leaf, "ndim", 0) and leaf.dtype == "float32"
            else leaf
        )

    flows = [jax.tree.map(shaken, training.flow(jax.random.key(i), 3, 2)) for i in range(2)]
    x, params = random.normal(size=(20, 3)), random.normal(size=(20, 2))
    expected = np.log(np.dot([0.3, 0.7], np.exp([one.log_prob(x, params) for one in flows])))
    found = training.exported(flows, np.array([0.3, 0.7]))(x, params)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert np.abs(found - stats.norm.logpdf(x).sum(axis=1)).max() > 0.3


def test_a_mixture_is_normalised():
    random, axis = np.random.default_rng(1), np.linspace(-15, 15, 301)
    shapes = (1, 4), (4,), (4, 3 * mixture_outputs(2)), (3 * mixture_outputs(2),)
    mixture = Mixture([random.normal(0, 0.3, shape) for shape in shapes])
    grid = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    assert np.exp(mixture(grid, np.ones((len(grid), 1)))).sum() * 0.01 == pytest.approx(1, abs=1e-3)


@pytest.mark.lengthy
@pytest.mark.slow
def test_the_posterior_of_a_linear_gaussian_simulator():
    random = np.random.default_rng(2)
    design, points = random.normal(size=(12, 3)), random.uniform(-3, 3, (4000, 3))
    data = points @ design.T + random.normal(size=(4000, 12))
    ranges = dict.fromkeys("abc", (-3, 3))
    # The trend too is learned from the noisy simulations.
    learned = LearnedLikelihood.about_trend(ranges, design.T, points, data, data)
    seen = learned.standardised(data @ design, points)
    learned = learned.with_density("flows", training.fit_flows(*seen, 3, 0))
    learned = learned.with_density("mixture", training.fit_mixture(*seen, 2, 0))

    observed = design @ [0.5, -0.3, 0.2] + random.normal(size=12)
    covariance = np.linalg.inv(design.T @ design)
    mean, sigma = covariance @ design.T @ observed, np.sqrt(np.diag(covariance))
    for density in learned.densities:
        samples = np.concatenate(
            checks.posteriors(learned, np.tile(observed @ design, (100, 1)), density)
        )
        assert (np.abs(samples.mean(axis=0) - mean) < 0.1 * sigma).all()
        np.testing.assert_allclose(samples.std(axis=0), sigma, rtol=0.1)


@pytest.mark.slow
@pytest.mark.lengthy
def test_flows_learn_a_skewed_scatter_that_grows():
    random = np.random.default_rng(3)
    params = random.uniform(-1.7, 1.7, (4000, 1))
    truth = stats.norm(0, np.exp(0.3 * params[:, 0]))
    first = truth.rvs(random_state=0)
    x = np.c_[first, 0.4 * (first**2 - 1) + random.normal(0, 0.6, 4000)]
    exact = truth.logpdf(first) + stats.norm(0.4 * (first**2 - 1), 0.6).logpdf(x[:, 1])
    assert np.mean(exact - training.fit_flows(x, params, 1, 0)(x, params)) < 0.03
    assert np.mean(exact - training.fit_mixture(x, params, 1, 0)(x, params)) > 0.15


def test_goodness_of_fit_is_uniform_for_the_model_and_small_for_another():
    random = np.random.default_rng(4)
    mocks, vectors = random.normal(size=(300, 20)), np.eye(20)[:3]

    def p_value(data):
        return checks.goodness_of_fit(np.eye(20), vectors, data, mocks)["p_value"]

    fitted = random.normal(size=(200, 20)) + 5 * vectors[0]
    assert stats.kstest(list(map(p_value, fitted)), "uniform").pvalue > 0.01
    assert p_value(fitted[0] + 8 * np.eye(20)[10]) < 0.01


@pytest.mark.slow
@pytest.mark.lengthy
def test_a_campaign_resumes_and_does_not_depend_on_its_workers(tmp_path):
    (tmp_path / "tiny.yaml").write_text(yaml_dump(TINY))
    config = Config.read(tmp_path / "tiny.yaml")
    points = Prior(config).design("train")[:130]
    alone = campaign.simulate(config, points, "train", tmp_path / "one", workers=1)
    campaign.simulate(config, points[:100], "train", tmp_path / "two", workers=2)
    (kept,) = (tmp_path / "two").iterdir()
    written = kept.stat().st_mtime_ns
    np.testing.assert_array_equal(
        campaign.simulate(config, points, "train", tmp_path / "two", workers=2), alone
    )
    assert kept.stat().st_mtime_ns == written


@pytest.mark.slow
def test_class_gives_the_emulators_simulation(tmp_path, classy):
    spectra = []
    for theory in ("Emulator", "CLASS"):
        (tmp_path / "tiny.yaml").write_text(yaml_dump(TINY | {"theory": theory}))
        spectra.append(
            campaign.simulate_one(Config.read(tmp_path / "tiny.yaml"), np.array([0.8, 1]), "a")
        )
    np.testing.assert_allclose(*spectra, atol=2e-3 * spectra[0].max())


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sbi")
    (folder / "tiny.yaml").write_text(yaml_dump(TINY))
    subprocess.run([*MAIN, "sbi", folder / "tiny.yaml"], check=True)
    return folder


@pytest.fixture
def info(tiny):
    return yaml_load_file(str(tiny / "tiny.run.yaml")) | {"output": None}


@pytest.mark.slow
def test_the_intervals_cover_and_cobaya_agrees(tiny, info):
    record = json.loads((tiny / "tiny.json").read_text())
    assert record["coverage"]["flows"]["S8"] == pytest.approx([0.68, 0.95], abs=0.09)
    assert record["goodness_of_fit"]["p_value"] > 0.01
    info["sampler"]["kids_emu_likelihoods.Sampler"] = {"seed": 1, "effective_samples": 2000}
    samples = run(info)[1].products(to_getdist=True)["sample"]
    mean, sigma = record["posterior"]["flows"]["S8"]
    assert samples.mean("S8") == pytest.approx(mean, abs=0.25 * sigma)
    assert abs(mean - 0.8) < 3 * sigma
    with pytest.raises(SystemExit, match=r"exists.*--force"):
        main(["sbi", str(tiny / "tiny.yaml")])


@pytest.mark.slow
def test_it_joins_supernovae_on_any_theory_and_imports_no_simulator(tiny, info, classy):
    info["likelihood"]["kids_emu_likelihoods.JLABinned"] = None
    swapped = info | {"theory": {"kids_emu_likelihoods.CLASS": only(info["theory"])}}
    fast, exact = (get_model(one).loglikes([0.8, 0.3])[0] for one in (info, swapped))
    np.testing.assert_allclose(fast, exact, atol=1e-3)
    code = f"""import sys, cobaya; cobaya.get_model({str(tiny / "tiny.run.yaml")!r})
assert not {{"jax", "glass", "healpy"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"S8": uniform(0.46, 1)}, "The prior reaches S8 = 0.46, outside the simulated"),
        ({"sbi_A_IA": uniform(-6, 6)}, "The prior reaches sbi_A_IA"),
        ({"h": uniform(0.65, 0.75)}, "The simulations have h = 0.7"),
        ({"c_min": 2.5}, "The simulations have c_min = 3.13"),
    ],
)
def test_it_never_extrapolates(info, params, message):
    with pytest.raises(LoggedError, match=message):
        get_model(info | {"params": info["params"] | params})


@pytest.mark.slow
def test_the_users_spectra(tiny, info, tmp_path):
    own = LearnedLikelihood.load(tiny / "tiny.npz").spectra

    def loglike(table):
        np.savetxt(tmp_path / "spectra.txt", table)
        options = {"file": str(tiny / "tiny.npz"), "spectra": str(tmp_path / "spectra.txt")}
        return get_model(info | {"likelihood": {NEURAL: options}}).logposterior([0.8, 0]).loglike

    assert (
        loglike(own)
        == loglike(own.reshape(15, 3))
        == get_model(info).logposterior([0.8, 0]).loglike
    )
    with pytest.raises(LoggedError, match=r"has 44 rows of 1 numbers\. It needs 15 rows"):
        loglike(own[1:])
    with pytest.raises(LoggedError, match="from every simulation"):
        loglike(30 * own)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"truth": None}, "Give `spectra`"),
        ({"truth": {"S8": 0.8}}, "`truth` needs a value for each"),
        ({"params": TINY["params"] | {"h": 0.3}}, "`params` reaches h = 0.3"),
        ({"params": TINY["params"] | {"omch2": 0.15}}, "omega_cdm is given twice"),
        ({"survey": {"nside": 48}}, "power of 2"),
        ({"survey": {"nside": 16, "ell": [5, 100]}}, "`ell` must be"),
        ({"survey": {"mask": "none.fits"}}, "none.fits is missing"),
        ({"truth": None, "spectra": "huge.txt"}, "Check that it was measured"),
        ({"truth": None, "spectra": "lower.txt"}, "better in the order 11, 21, 22"),
    ],
)
def test_a_bad_config_is_refused_before_any_simulation(tmp_path, change, message):
    (tmp_path / "bad.yaml").write_text(yaml_dump(TINY | change))
    np.savetxt(tmp_path / "huge.txt", np.full(45, 1e-5))
    spectra = np.load(FORMATS / "version1.simulations.npz")["spectra"][0].reshape(15, 3)
    np.savetxt(tmp_path / "lower.txt", spectra[np.lexsort(np.triu_indices(5))])
    with pytest.raises(SystemExit, match=message):
        main(["sbi", str(tmp_path / "bad.yaml")])
    assert not (tmp_path / "bad.simulations").exists()


def test_the_example_is_a_valid_config(tmp_path):
    main(["init", "sbi", str(tmp_path)])
    assert campaign.simulator_of(Config.read(tmp_path / "sbi.yaml")).footprint.nside == 64

"""MopedEmulator and plain MOPED, against the full likelihood."""

import logging

import numpy as np
import pytest
from cobaya import get_model
from helpers import HMCODE, PLANCK, example, model, only, uniform
from hypothesis import given
from hypothesis import strategies as st
from made_up_jla import make_up_jla

from kids_emu_likelihoods.compiled.functions import uncompiled
from kids_emu_likelihoods.inference.compression.moped import compress
from kids_emu_likelihoods.inference.compression.region import SHELL, Region
from kids_emu_likelihoods.inference.density import Density
from kids_emu_likelihoods.inference.sampling import methods
from kids_emu_likelihoods.inference.sampling.target import Target
from kids_emu_likelihoods.inference.sampling.weights import resampled
from kids_emu_likelihoods.inference.space import RunSpace
from kids_emu_likelihoods.plugin.theories.surrogates import serves


def on(theory, info, **options):
    return get_model(
        info | {"theory": {f"kids_emu_likelihoods.{theory}": only(info["theory"]) | options}}
    )


def posterior_samples(run):
    random = np.random.default_rng(0)
    found = methods.sample(Target(Density(run)), "importance", 300, random)
    return found.points.values[resampled(found.weights, 300, random), : run.prior.d()]


def chi2(run, points):
    return np.array([-2 * run.logposterior(point).loglike for point in points])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["quickstart", "kv450", "kids450", "jla"])
def test_chi2_is_the_full_one_over_the_posterior(request, tmp_path, name):
    info = example(name)
    if name == "jla":
        make_up_jla(request.getfixturevalue("jla_partial"), tmp_path)
        info["packages_path"] = str(tmp_path)
        info["params"] |= {"jla_alpha": uniform(0.1, 0.18), "jla_beta": uniform(2.6, 3.6)}
    elif name != "quickstart":
        request.getfixturevalue(f"{name}_data")
    compressed, full = on("MopedEmulator", info), on("Emulator", info)
    points = posterior_samples(full)
    difference = chi2(compressed, points) - chi2(full, points)
    assert np.mean(difference != 0) > 0.97
    assert np.sqrt(np.mean(difference**2)) < 0.1


@pytest.fixture(scope="module")
def quickstart():
    info = example("quickstart")
    return on("MopedEmulator", info), on("Emulator", info)


@pytest.mark.slow
def test_no_step_on_the_way_to_the_full_path(quickstart):
    compressed, full = quickstart
    line = np.tile(full.prior.reference(random_state=0), (1500, 1))
    line[:, 0] = np.linspace(0.76, 1.2, len(line))
    with uncompiled():  # so that both full paths round alike
        difference = chi2(compressed, line) - chi2(full, line)
    assert difference[0] != 0 == difference[-1]
    assert np.abs(np.diff(difference, 2)).max() < 0.01 * np.abs(difference).max()


@pytest.mark.slow
def test_the_cache_serves_the_same_run_only(quickstart, caplog):
    def trains(info):
        caplog.clear()
        with caplog.at_level(logging.INFO):
            on("MopedEmulator", info)
        return "Training" in caplog.text

    info = example("quickstart")
    assert not trains(info)
    info["params"]["omega_b"] = 0.0225
    assert trains(info)
    only(info["likelihood"])["bins"] = [3, 4, 5]
    assert trains(info)


@pytest.mark.slow
def test_a_surrogate_does_not_serve_a_run_that_lacks_its_inputs():
    trained = on("MopedEmulator", example("quickstart"))
    info = example("quickstart")
    only(info["likelihood"]).update(dz_sigma=0)
    found = []
    for run in (trained, on("Emulator", info)):
        theory, shear = only(run.theory), only(run.likelihood)
        space = RunSpace(run, theory, shear, theory.evaluator)
        surrogate = only(only(trained.theory).compressed).surrogate
        found.append(serves(surrogate, shear.compressible(theory), space, shear.input_params))
    assert found == [True, False]


@pytest.mark.slow
def test_a_damaged_or_unwritable_cache_only_costs_time(tmp_path, monkeypatch):
    def logpost():
        params = PLANCK | {"omega_cdm": uniform(0.1, 0.14), "shear_A_IA": 0}
        return model(
            {"MopedEmulator": HMCODE}, {"CosmicShear": {"simulate": True}}, params
        ).logpost([0.115])

    monkeypatch.setenv("KIDS_EMU_CACHE", str(tmp_path))
    expected = logpost()
    (file,) = tmp_path.rglob("*.npz")
    file.write_bytes(file.read_bytes()[:500])
    assert logpost() == expected
    monkeypatch.setenv("KIDS_EMU_CACHE", str(file))
    assert logpost() == expected


@pytest.mark.slow
def test_variance_widens_a_little_and_deterministically(quickstart):
    compressed, _ = quickstart
    widened = on("MopedEmulator", example("quickstart"), variance=True)
    points = posterior_samples(compressed)
    difference = chi2(widened, points) - chi2(compressed, points)
    assert 0 < np.abs(difference).mean() < 0.05
    np.testing.assert_array_equal(chi2(widened, points), chi2(widened, points))


def test_other_likelihoods_and_realisations_take_the_full_path(kids450_data):
    info = example("kids450")
    info["likelihood"] = {
        "kids_emu_likelihoods.KiDS450": {"nz_average": 3},
        "kids_emu_likelihoods.JLABinned": {},
    }
    compressed, full = on("MopedEmulator", info), on("Emulator", info)
    point = full.get_valid_point(100, random_state=0)[0]
    assert compressed.logpost(point) == full.logpost(point)


@pytest.mark.slow
def test_plain_moped_is_the_same_on_every_theory_and_loses_more(kv450_data, classy):
    info = example("kv450")
    default, full = on("MopedEmulator", info), on("Emulator", info)
    plain = {
        name: on(name, info, compression="moped") for name in ("Emulator", "MopedEmulator", "CLASS")
    }
    points = posterior_samples(default)
    expected = chi2(plain["Emulator"], points)
    assert np.std(chi2(plain["MopedEmulator"], points) - expected) < 0.1
    assert chi2(plain["CLASS"], points[:1]) == pytest.approx(expected[:1], abs=0.05)
    assert np.std(expected - chi2(full, points)) > 3 * np.std(
        chi2(default, points) - chi2(full, points)
    )


class Linear:
    def __init__(self, random):
        self.data = random.standard_normal(30)
        self.whitening = np.tril(random.standard_normal((30, 30))) / 5 + np.eye(30)


@given(st.integers(0, 1000))
def test_moped_loses_nothing_in_a_linear_model(seed):
    random = np.random.default_rng(seed)
    problem, derivatives = Linear(random), random.standard_normal((4, 30))
    compression = compress(problem, np.ones(30), derivatives)
    prediction = 1 + random.standard_normal(4) @ derivatives
    expected = np.sum((problem.whitening @ (problem.data - prediction)) ** 2)
    assert len(compression.vectors) == 4
    assert compression.chi2(compression.vectors @ prediction) == pytest.approx(expected)


@given(st.integers(1, 6), st.integers(0, 1000))
def test_a_region_holds_its_points_and_ends(dimensions, seed):
    x = np.random.default_rng(seed).standard_normal((500, dimensions)).cumsum(axis=1)
    region = Region.around(x)
    assert np.mean([region.weight(row) for row in x]) > 0.99
    edge = region.centre + (x[0] - region.centre) / region.radius(x[0]) * SHELL
    assert region.weight(edge) == pytest.approx(0, abs=1e-9)

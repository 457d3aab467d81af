"""The compiled step: its results, its cache, and what it leaves alone."""

import os
import subprocess
import sys

import numpy as np
import pytest
from cobaya import get_model
from helpers import example, only
from hypothesis import given
from hypothesis import strategies as st

from kids_emu_likelihoods.compiled.differences import differences, one_by_one
from kids_emu_likelihoods.compiled.functions import Compiled, uncompiled

pytestmark = pytest.mark.compiled
ONE_STEP = """
import os, jax
before = dict(jax.config.values), dict(os.environ)
from kids_emu_likelihoods import Posterior
from kids_emu_likelihoods.support.example_files import examples
from cobaya.yaml import yaml_load
posterior = Posterior(yaml_load(examples()["jla_binned"]))
value = posterior(posterior.prior_transform([0.4] * len(posterior.names)))
assert before == (dict(jax.config.values), dict(os.environ))
print(repr(float(value)))
"""


@pytest.mark.slow
@pytest.mark.parametrize("theory", ["Emulator", "MopedEmulator"])
def test_steps_of_every_kind_give_what_numpy_gives(theory, monkeypatch):
    info = example("quickstart")
    info["theory"] = {f"kids_emu_likelihoods.{theory}": only(info["theory"])}
    info["likelihood"]["kids_emu_likelihoods.JLABinned"] = None
    model, random = get_model(info), np.random.default_rng(0)
    slow = np.array([only(model.theory) in used for used in model.sampled_dependence.values()])
    a, b, c = (model.prior.reference(random_state=random, warn_if_no_ref=False) for _ in range(3))
    # A step in the cosmology, one in the nuisance parameters, and then back to an earlier state.
    points = [a, np.where(slow, a, b), b, np.where(slow, a, c), np.where(slow, c, a)]
    with uncompiled():
        expected = [model.logposterior(point, cached=False) for point in points]
    for likelihood in model.likelihood.values():
        monkeypatch.setattr(likelihood, "chi2", lambda _: pytest.exit("NumPy took over"))
    model.logposterior(c, cached=False)
    for component in model.components:
        component.set_cache_size(3)
    for point, plain in zip(points, expected, strict=True):
        found = model.logposterior(point)
        np.testing.assert_allclose(found.loglikes, plain.loglikes, rtol=1e-6, atol=1e-6)
        np.testing.assert_allclose(found.derived, plain.derived, rtol=1e-6)


@pytest.mark.slow
def test_the_cache_may_be_damaged_or_unwritable_and_no_setting_changes(tmp_path):
    def step(cache):
        own = os.environ | {"KIDS_EMU_CACHE": str(cache)}
        done = subprocess.run([sys.executable, "-c", ONE_STEP], env=own, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return float(done.stdout)

    expected = step(tmp_path)
    (entry,) = tmp_path.glob("compiled/*/*")
    entry.write_bytes(entry.read_bytes()[:100])
    assert step(tmp_path) == expected
    assert not entry.exists()  # so the next run replaces it
    (tmp_path / "file").touch()
    assert step(tmp_path / "file" / "cache") == expected


def test_large_constants_and_batches_of_any_size_keep_double_precision():
    matrix = np.random.default_rng(0).normal(size=(800, 800))
    function, points = Compiled(lambda x: matrix @ x), 1 + 1e-12 * matrix[:33]
    np.testing.assert_allclose(function(points[0]), matrix @ points[0], rtol=0, atol=1e-12)
    np.testing.assert_allclose(function.batch(points), points @ matrix.T, rtol=0, atol=1e-12)


@given(st.floats(0, 1), st.floats(0, 1))
def test_differences_of_a_quadratic_are_exact_up_to_its_edges(a, b):
    def function(x):
        inside = ((x >= 0) & (x <= 1)).all()
        return np.array([x[0] ** 2 + 3 * x[0] * x[1] if inside else -np.inf])

    x, steps = np.array([a, b]), np.full(2, 0.01)
    found = differences(one_by_one(function), x, steps, order=2)
    np.testing.assert_allclose(found.slopes, [[2 * a + 3 * b, 3 * a]], atol=1e-9)
    np.testing.assert_allclose(found.curvatures, [[[2, 3], [3, 0]]], atol=1e-6)

"""The Gaussian process, against scikit-learn's and against closed forms."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from kids_emu_likelihoods.emulation import regressors
from kids_emu_likelihoods.emulation.components import TuckerSum
from kids_emu_likelihoods.emulation.design import design
from kids_emu_likelihoods.emulation.regressors import RULES, gp
from kids_emu_likelihoods.support.files import restore, store

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.uniform(-1, 1, (80, 3)), RANDOM.uniform(-1, 1, (20, 3))
LENGTHS = np.array([0.7, 1.1, 2.0])
THEIRS = {
    "squared_exponential": kernels.RBF(LENGTHS),
    "matern": kernels.Matern(LENGTHS * 7**0.5, nu=3.5),
}


def truth(x):
    return np.c_[np.sin(2 * x[:, 0]) + x[:, 1] ** 2, np.cos(x[:, 0] * x[:, 2])]


@pytest.mark.parametrize("kernel", THEIRS)
def test_zero_mean_matches_scikit_learn(kernel):
    ours = gp.GaussianProcess.condition(X, truth(X), LENGTHS, 1e-6, kernel=kernel, order=-1)
    theirs = GaussianProcessRegressor(THEIRS[kernel], alpha=1e-6, optimizer=None).fit(X, truth(X))
    np.testing.assert_allclose(ours(NEW), theirs.predict(NEW), atol=1e-6)
    np.testing.assert_allclose(ours(NEW[0]), ours(NEW)[0], atol=1e-9)
    variance = theirs.predict(NEW, return_std=True)[1][:, 0] ** 2
    np.testing.assert_allclose(ours.unit_variance(NEW), variance, atol=1e-6)


def test_a_linear_trend_is_the_limit_of_a_wide_prior_on_it():
    ours = gp.GaussianProcess.condition(X, truth(X), LENGTHS, 1e-4, kernel="matern", order=1)
    wide = THEIRS["matern"] + 1e6 * kernels.DotProduct(1)
    theirs = GaussianProcessRegressor(wide, alpha=1e-4, optimizer=None).fit(X, truth(X))
    np.testing.assert_allclose(ours(NEW), theirs.predict(NEW), atol=1e-4)
    variance = theirs.predict(NEW, return_std=True)[1][:, 0] ** 2
    np.testing.assert_allclose(ours.unit_variance(NEW), variance, rtol=0.01, atol=1e-4)


@pytest.mark.parametrize("kernel", THEIRS)
def test_gradient_of_the_marginal_likelihood(kernel):
    args, at = (
        (X, truth(X), np.c_[np.ones(80), X], gp.KERNELS[kernel]),
        np.array([-0.3, 0, 0.2, -6]),
    )
    numerical = approx_fprime(at, lambda hyper: gp._cost(hyper, *args)[0], 1e-6)
    np.testing.assert_allclose(gp._cost(at, *args)[1], numerical, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [("gp", 1e-4), ("zero_mean_gp", 1e-3), ("pico", 0.01), ("network", 0.02)]
    + [(rule, 2e-3) for rule in RULES],
)
def test_each_regressor_learns_a_smooth_function_and_is_stored_whole(name, tolerance):
    x = np.random.default_rng(1).uniform(-1, 1, (450, 3))
    fitted = regressors.FITTERS[name](x, truth(x))
    assert np.std(fitted(NEW) - truth(NEW)) < tolerance
    np.testing.assert_allclose(fitted(NEW[0]), fitted(NEW)[0], atol=1e-5)
    arrays = {}
    tree = json.loads(json.dumps(store(fitted, "mine", arrays)))
    np.testing.assert_array_equal(restore(tree, arrays, regressors.TYPES)(NEW), fitted(NEW))


@given(st.integers(1, 70), st.integers(1, 70), st.booleans())
def test_a_larger_design_extends_a_smaller_one(size, more, to_edges):
    ranges = {"omega_cdm": (0.01, 1), "h": (0.6, 0.8)}
    larger = design(ranges, size + more, "core", to_edges=to_edges)
    assert larger[:size] == design(ranges, size, "core", to_edges=to_edges)
    assert all(0.01 <= point["omega_cdm"] <= 1 and 0.6 <= point["h"] <= 0.8 for point in larger)


@given(st.integers(0, 1000))
def test_expansion_is_the_weighted_sum(seed):
    random = np.random.default_rng(seed)
    z, k, rates = (
        np.linspace(0, 1, 20)[:, None],
        np.linspace(0, 1, 90),
        random.uniform(0, 6, (30, 1, 1)),
    )
    basis, coefficients = np.cos(rates * (z + k * z + k)), random.standard_normal(30)
    expansion = TuckerSum(basis, 1e-4)
    assert expansion.shape[1] < 30
    assert np.std(expansion(coefficients) - np.tensordot(coefficients, basis, 1)) < 5e-4

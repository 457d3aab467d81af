"""`Posterior` for other samplers: gradients, JAX's transformations, and the unit cube."""

import math

import jax
import numpy as np
import pytest
from conftest import survey_folder
from helpers import example, only, uniform
from scipy import stats

from kids_emu_likelihoods import Posterior
from kids_emu_likelihoods.errors import InputError

pytestmark = pytest.mark.compiled


def near(posterior, count=3):
    model, random = posterior.model, np.random.default_rng(1)
    return np.array([model.get_valid_point(100, random_state=random)[0] for _ in range(count)])


def assert_cobayas(posterior, tolerance=1e-5):
    """The value is Cobaya's, and the gradient that of five-point differences of Cobaya's."""
    (point,), logpost = near(posterior, 1), posterior.model.logpost
    widths = np.minimum(posterior.density.parameters.widths, 0.3 * np.abs(point) + 1e-4)
    expected = [
        (
            8 * (logpost(point + h) - logpost(point - h))
            - logpost(point + 2 * h)
            + logpost(point - 2 * h)
        )
        / 0.24
        for h in np.diag(0.02 * widths)
    ]
    value, gradient = posterior.value_and_gradient(point)
    assert value == pytest.approx(logpost(point), abs=1e-5)
    np.testing.assert_allclose(gradient * widths, expected, atol=tolerance * np.abs(expected).max())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "theory"),
    [("quickstart", "MopedEmulator"), ("kv450", "Emulator"), ("kids_legacy", "Emulator")],
)
def test_the_gradient_of_each_yaml(name, theory):
    if name.startswith("k"):
        survey_folder(name)
    info = example(name)
    info["theory"] = {f"kids_emu_likelihoods.{theory}": only(info["theory"])}
    assert_cobayas(Posterior(info))


@pytest.mark.slow
def test_the_gradient_of_an_average_over_nz(kids450_data):
    info = example("kids450")
    info["likelihood"] = {"kids_emu_likelihoods.KiDS450": {"nz_average": 5}}
    assert_cobayas(Posterior(info))


@pytest.mark.slow
def test_bao_is_traced_and_other_packages_supernovae_are_called_back(kv450_data, cobaya_packages):
    info = example("multiprobe", packages_path=cobaya_packages)
    posterior = Posterior(info)
    assert not posterior.density.untraced
    assert_cobayas(posterior)

    info = example("jla_binned", packages_path=cobaya_packages, likelihood={"sn.union3": None})
    posterior = Posterior(info)
    assert posterior.density.untraced
    assert_cobayas(posterior, 1e-4)
    points = near(posterior)
    expected = [posterior(point) for point in points]
    np.testing.assert_allclose(posterior.value_and_gradient(points)[0], expected, rtol=1e-9)


def test_priors_and_functions_of_every_kind():
    info = example("jla_binned")
    info["likelihood"]["takes"] = "lambda a, b: 0"
    info["params"] |= {
        "a": {"prior": {"dist": "loguniform", "a": 0.1, "b": 10}, "ref": 2},
        "b": {"prior": {"dist": "lognorm", "s": 0.5}, "ref": 1.2},
        "c": {"prior": {"dist": "beta", "a": 2, "b": 3, "min": 1, "max": 4}, "ref": 2},
        "d": {"prior": {"dist": "halfnorm", "scale": 2}, "ref": 1},
        "e": {"value": lambda a, b: math.sin(a) if b > 1 else a},
        "f": {"derived": "lambda Omega_m, c: np.sqrt(Omega_m * c)"},
    }
    info["prior"] = {"ring": "lambda a, d: stats.norm.logpdf(np.hypot(a, d), 2, 0.5)"}
    info["likelihood"]["mine"] = "lambda e, c, d: -(e * c - d) ** 2"
    info["likelihood"]["on_f"] = {
        "external": "lambda _self: -_self.provider.get_param('H0') * 1e-3"
    }
    info["likelihood"]["on_f"]["requires"] = ["H0"]
    assert_cobayas(Posterior(info))


@pytest.fixture(scope="module")
def supernovae():
    info = example("jla_binned")
    info["params"]["x"] = {"prior": {"dist": "norm", "loc": 1, "scale": 2}, "drop": True}
    info["params"]["y"] = "lambda x: x"
    info["likelihood"]["takes"] = "lambda y: 0"
    info["prior"] = {"tilt": "lambda x: 0.1 * x"}
    return Posterior(info)


@pytest.mark.parametrize("double", [False, True])
def test_jax_can_transform_it_in_either_precision(supernovae, double):
    points = near(supernovae).astype(np.float32).astype(float)
    values, gradients = supernovae.value_and_gradient(points)
    with jax.enable_x64(double):
        found = jax.jit(jax.vmap(jax.value_and_grad(supernovae.log_density)))(points)
    np.testing.assert_allclose(found[0], values, rtol=1e-12 if double else 2e-7)
    np.testing.assert_allclose(found[1], gradients, rtol=1e-9 if double else 2e-7)
    assert supernovae.log_density(points[0]) == pytest.approx(supernovae(points[0]), rel=1e-12)


def test_beyond_the_prior_it_is_minus_infinity_with_no_slope(supernovae):
    point = near(supernovae, 1)[0] * [30, *[1] * (len(supernovae.names) - 1)]
    value, gradient = supernovae.value_and_gradient(point)
    assert (
        value
        == supernovae.log_likelihood(point)
        == supernovae.log_likelihood([point])[0]
        == -np.inf
    )
    assert not gradient.any()
    with jax.enable_x64(True):
        assert np.isfinite(jax.grad(supernovae.log_density)(point)).all()


def test_the_unit_cube_gives_the_prior_and_the_likelihood_the_rest(supernovae):
    cube = np.random.default_rng(0).uniform(size=(50, len(supernovae.names)))
    points, x = supernovae.prior_transform(cube), supernovae.names.index("x")
    np.testing.assert_allclose(points[:, x], stats.norm.ppf(cube[:, x], 1, 2))
    results = [supernovae.model.logposterior(point) for point in points]
    expected = [one.logpost - one.logpriors[0] for one in results]
    np.testing.assert_allclose(supernovae.log_likelihood(points), expected, rtol=1e-9)
    np.testing.assert_allclose([supernovae.log_likelihood(p) for p in points], expected, rtol=1e-9)
    with pytest.raises(InputError, match="from 0 to 1"):
        supernovae.prior_transform(2 * cube)


def test_class_is_called_back(classy):
    info = example("jla_binned")
    emulated = Posterior(info)
    exact = Posterior(info | {"theory": {"kids_emu_likelihoods.CLASS": only(info["theory"])}})
    (point,) = near(emulated, 1)
    np.testing.assert_allclose(exact.gradient(point), emulated.gradient(point), rtol=5e-3)


@pytest.mark.slow
def test_a_prior_past_the_trained_ranges_is_rejected_when_asked():
    info = example("quickstart")
    only(info["theory"])["outside"] = "reject"
    info["params"]["h"] = uniform(0.3, 1) | {"ref": 0.7}
    posterior = Posterior(info)
    points = np.repeat(near(posterior, 1), 2, axis=0)
    points[1, posterior.names.index("h")] = 0.4
    assert np.isfinite(posterior(points)).tolist() == [True, False]


def of_one(likelihood, prior, **more):
    return Posterior({"likelihood": {"mine": likelihood}, "params": {"a": {"prior": prior}}} | more)


def test_a_called_back_gradient_under_a_very_wide_prior():
    wide = {"dist": "loguniform", "a": 1e-3, "b": 1e3}
    posterior = of_one(lambda _self, a: -2 * math.log(a / 0.5) ** 2, wide)
    a = np.array([[0.2], [0.4], [1]])
    np.testing.assert_allclose(posterior.gradient(a), (-4 * np.log(a / 0.5) - 1) / a, atol=0.005)
    posterior = of_one("lambda a: 0 * a", {"dist": "lognorm", "s": 3})
    assert posterior.gradient([1e-3]) == pytest.approx(-(1 + np.log(1e-3) / 9) / 1e-3, rel=1e-4)


def test_a_nan_in_the_branch_not_taken_spoils_no_gradient():
    posterior = of_one("lambda a: np.where(a > 0.5, -np.sqrt(a - 0.5), -a * a)", [0, 1])
    assert posterior.gradient([0.25]) == pytest.approx(-0.5)


def test_a_multivariate_normal_is_read_as_scipy_reads_it():
    code = "lambda a: stats.multivariate_normal.logpdf([a, 2 * a], [0, 1], [[1, 0], [0.5, 2]])"
    posterior = of_one(code, [0, 1])
    assert posterior([[0.3]]) == pytest.approx(posterior.model.logpost([0.3]))


def test_empty_batches_and_points_that_are_not_finite(supernovae):
    size = len(supernovae.names)
    assert supernovae.gradient(np.empty((0, size))).shape == (0, size)
    for method in (supernovae, supernovae.gradient, supernovae.log_likelihood):
        with pytest.raises(InputError, match="NaN"):
            method(np.full((2, size), np.nan))


def test_closed_universes_have_no_nan():
    info = example("jla_binned")
    info["params"]["Omega_k"] = uniform(-1.5, 0.5)
    posterior = Posterior(info)
    cube = np.random.default_rng(0).uniform(size=(3000, len(posterior.names)))
    with jax.enable_x64(True):
        both = jax.vmap(jax.value_and_grad(posterior.log_density))
        values, slopes = map(np.array, both(posterior.prior_transform(cube)))
    assert np.isneginf(values).any() and not np.isnan(values).any() and np.isfinite(slopes).all()


def guarded(a):
    try:
        return math.log(a)
    except Exception:
        return -1e30


@pytest.mark.parametrize(
    "function",
    [guarded, lambda a: guarded(a), lambda a: np.log(a) if isinstance(a, float) else 0 * a],
)
def test_a_function_that_can_tell_it_is_traced_is_called_back(function):
    value, (slope,) = of_one(function, [0, 1]).value_and_gradient([0.5])
    assert (value, slope) == pytest.approx((np.log(0.5), 2), rel=1e-6)

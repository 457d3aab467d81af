"""The estimators of `compare`, on Gaussians with known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from kids_emu_likelihoods.comparison import estimators
from kids_emu_likelihoods.comparison.estimators import Sample


def agrees(estimate, truth):
    return np.all(np.abs(estimate.value - np.asarray(truth)) <= 4 * estimate.error + 1e-9)


@pytest.mark.slow
@given(st.floats(-0.4, 0.4), st.floats(0.85, 1.1), st.floats(-3, 3))
def test_reweighting_one_gaussian_into_another(mean, width, ln_scale):
    x = np.random.default_rng(1).normal(size=(2000, 2))
    ln_ratio = stats.norm(mean, width).logpdf(x[:, 0]) - stats.norm.logpdf(x[:, 0]) + ln_scale
    difference, overlap = estimators.reweighted(x, x, ln_ratio), estimators.overlap(ln_ratio)
    assert agrees(difference.shift, [-mean / width, 0])
    assert agrees(difference.width_ratio, [1 / width, 1])
    assert agrees(overlap.kl_divergence, (mean**2 + width**2 - 1) / 2 - np.log(width))
    assert agrees(overlap.ln_evidence_ratio, ln_scale)
    narrowing = 2 - width**2
    fraction = width * narrowing**0.5 * np.exp(-(mean**2) / narrowing)
    assert agrees(overlap.effective_fraction, fraction)
    spread = np.sqrt(2 * (width**-2 - 1) ** 2 + 4 * mean**2 / width**4)
    assert agrees(overlap.chi2_spread, spread)


def test_the_errors_are_the_scatter_between_samples():
    random, pulls = np.random.default_rng(2), []
    for _ in range(60):
        x, y = random.normal(size=(2, 200, 1))
        paired = estimators.reweighted(x, x, 0.1 * x[:, 0])
        apart = estimators.between(*(Sample(s, np.ones(200), np.array([200])) for s in (x, 2 * y)))
        found = zip((*paired, *apart), (-0.1, 1, 0, 0.5), strict=True)
        pulls.append([(value - truth) / error for (value, error), truth in found])
    np.testing.assert_allclose(np.sqrt(np.mean(np.square(pulls), axis=0)), 1, atol=0.25)


def test_gelman_rubin_is_the_textbook_one():
    chains = np.random.default_rng(3).normal([[0], [0.6]], [[1], [1.3]], (2, 5000))
    found = estimators.between(*(Sample(c[:, None], np.ones(5000), np.ones(1)) for c in chains))
    within, between = chains.var(axis=1).mean(), chains.mean(axis=1).var(ddof=1)
    assert found.gelman_rubin == pytest.approx([np.sqrt((within + between) / within)])


@pytest.mark.parametrize("size", [1, 12])
def test_the_evidence_of_a_gaussian_cut_by_hard_edges(size):
    scales = np.geomspace(1e-4, 10, size)
    points = scales * stats.truncnorm(-0.5, 2).rvs((4000, size), random_state=4)

    def ln_density(x):
        unit = x / scales
        return 7 - unit @ unit / 2 if np.all((unit > -0.5) & (unit < 2)) else -np.inf

    each = scales * np.sqrt(2 * np.pi) * (stats.norm.cdf(2) - stats.norm.cdf(-0.5))
    found = estimators.ln_evidence(points, ln_density)
    assert agrees(found, 7 + np.log(each).sum())
    assert found.error < 0.05

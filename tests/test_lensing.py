"""The projection and the statistics, against pyccl and closed forms."""

import numpy as np
import pytest
from helpers import emulated, in_pyccl, mismatch
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import jv

from kids_emu_likelihoods.lensing.alignments import Modes
from kids_emu_likelihoods.lensing.correlations import ARCMIN, bin_averages, correlations
from kids_emu_likelihoods.lensing.model import ShearModel
from kids_emu_likelihoods.lensing.redshifts import Sources
from kids_emu_likelihoods.surveys.simulated import simulate


@given(st.lists(st.floats(0.01, 5), min_size=3, max_size=12), st.floats(-0.3, 0.3), st.floats(0, 2))
def test_shifted_sources_integrate_exactly(heights, shift, z):
    nodes = np.linspace(0.1, 1.5, len(heights))
    sources = Sources(nodes, np.array([heights]))
    expected, _ = quad(
        lambda x: np.interp(x - shift, nodes, sources.density[0], 0, 0), z, 3, points=nodes + shift
    )
    found = sources.fraction_beyond(np.array([z]), np.array([shift]))
    assert found.item() == pytest.approx(expected, abs=1e-7)


@given(st.floats(1, 3e4), st.floats(0.5, 20))
def test_bessel_averages(ell, theta):
    low, high = theta * ARCMIN, 2 * theta * ARCMIN
    expected = [
        2
        * quad(lambda t, n=n: t * jv(n, ell * t), low, high, limit=500, epsabs=1e-16)[0]
        / (high**2 - low**2)
        for n in (0, 4)
    ]
    found = bin_averages(np.array([low, high]), np.array([ell]))[:, 0, 0]
    assert found == pytest.approx(expected, abs=1e-6)


def test_xi_plus_of_a_gaussian_spectrum():
    edges, width = np.geomspace(0.5, 30, 7), 5 * ARCMIN
    statistic = correlations(edges)
    found = statistic.filters @ (statistic.weights * np.exp(-((statistic.ell * width) ** 2) / 2))
    theta = edges * ARCMIN
    expected = -np.diff(np.exp(-(theta**2) / (2 * width**2))) / (np.pi * np.diff(theta**2))
    np.testing.assert_allclose(found[:6], expected, atol=1e-5 * expected[0])


@pytest.mark.slow
def test_covariance_against_gaussian_realisations():
    """Draw every mode's power in two correlated bins, and transform it to ξ±."""
    statistic, area = correlations(np.array([20.0, 50, 120])), 0.1
    noise, correlated = np.array([2e-9, 1e-9]), np.array([[1, 0.6], [0.6, 2]])
    i, j = np.triu_indices(2)
    nodes = statistic.multipoles.nodes
    expected = statistic.covariance(correlated[i, j, None] * 1e-6 / (nodes + 0.5), noise, area)

    ell = np.arange(2.0, 6000, 2)
    filters = (
        np.vstack(bin_averages(np.array([20.0, 50, 120]) * ARCMIN, ell)) * ell * 2 / (2 * np.pi)
    )
    modes = area * ell * 2 / (2 * np.pi)
    random, xi = np.random.default_rng(0), 0
    for signal, signs in ((1e-6, 1), (0, np.array([1, 1, -1, -1]))):  # E modes, then B modes
        root = np.linalg.cholesky(correlated * signal / (ell + 0.5)[:, None, None] + np.diag(noise))
        field = (root @ random.standard_normal((len(ell), 2, 3000))).T
        power = field[:, i] * field[:, j] / np.sqrt(modes)
        xi = xi + (power @ filters.T * signs).reshape(3000, -1)
    sigma = np.sqrt(np.diag(expected))
    assert np.abs((np.cov(xi.T) - expected) / np.outer(sigma, sigma)).max() < 0.1


@pytest.mark.slow
def test_simulated_survey_against_pyccl():
    cosmology, A_IA = emulated(), 1.5
    survey = simulate({}, cosmology, values={"shear_A_IA": A_IA})
    ccl, theirs, power = in_pyccl()
    z = survey.sources.z[:1001]
    tracers = [
        ccl.WeakLensingTracer(theirs, dndz=(z, n[:1001]), ia_bias=(z, np.full_like(z, A_IA)))
        for n in survey.sources.density
    ]
    # pyccl has the spin prefactor, which the KiDS analyses leave out.
    ell = survey.multipoles.nodes + 0.01 * (survey.multipoles.nodes < 1.1)
    prefactor = (ell - 1) * ell * (ell + 1) * (ell + 2) / (ell + 0.5) ** 4
    spectra = [
        ccl.angular_cl(theirs, tracers[i], tracers[j], ell, p_of_k_a=power) / prefactor
        for i, j in zip(*np.triu_indices(5), strict=True)
    ]
    expected = ShearModel(survey).bands(Modes(np.array(spectra))).ravel()
    assert mismatch(survey.data - expected, survey.covariance) < 0.002


@pytest.fixture(scope="module")
def shear():
    model = ShearModel(simulate({}, emulated()))
    prepared = model.prepare(emulated())
    return lambda **values: model.prediction(prepared, values).reshape(15, -1)[:, :7]


@given(st.floats(0.005, 0.1), st.floats(-0.1, 0.1))
def test_nuisance_parameters_act_as_defined(shear, shift, m):
    assert (shear(shear_dz5=shift)[-1] > shear()[-1]).all()
    np.testing.assert_allclose(
        shear(shear_m1=m)[:2] / shear()[:2], [[(1 + m) ** 2], [1 + m]] * np.ones_like(shear()[:2])
    )


def test_alignment_slope_pivots_at_low_redshift(shear):
    def alignments(**values):
        return (shear(shear_A_IA=1, **values) + shear(shear_A_IA=-1, **values) - 2 * shear())[:, 3]

    ratio = alignments(shear_eta_IA=1) / alignments()
    assert ratio[0] == pytest.approx(1, abs=0.15)  # sources near z = 0.3
    assert ratio[-1] == pytest.approx((2 / 1.3) ** 2, rel=0.15)  # near z = 1

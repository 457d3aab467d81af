"""Simulated surveys, and spectra with no sampler."""

import numpy as np
import pytest
from cobaya import run
from cobaya.log import LoggedError
from helpers import (
    HMCODE,
    PLANCK,
    SIMULATED,
    emulated,
    example,
    in_pyccl,
    mismatch,
    model,
    only,
    uniform,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from kids_emu_likelihoods import ShearSpectra
from kids_emu_likelihoods.errors import InputError
from kids_emu_likelihoods.lensing.cosebis import cosebis
from kids_emu_likelihoods.lensing.tapered_band_powers import tapered_band_powers
from kids_emu_likelihoods.plugin.likelihoods.fiducial import TRUTH
from kids_emu_likelihoods.support.gaussian import (
    Whitener,
    cholesky,
    dense,
    from_blocks,
    whitening,
)
from kids_emu_likelihoods.surveys.analytic_nz import binned_sources
from kids_emu_likelihoods.surveys.simulated import simulate

TWO_BINS = {"edges": [0.1, 0.6, 1.2]}


def simulated(**description):
    likelihood = {"CosmicShear": {"simulate": description}}
    return only(model({"Emulator": HMCODE}, likelihood, PLANCK).likelihood)


@pytest.mark.parametrize(
    ("nz", "mean"),
    [
        ({"shape": "exponential", "z0": 0.2, "edges": [0, 5], "scatter": 0.003}, 3 * 0.2),
        (
            {"shape": "smail", "z0": 0.7, "beta": 2, "edges": [0, 5], "scatter": 0.003},
            1.4 / np.pi**0.5,
        ),
        ({"shape": "Gaussian", "means": 0.9, "sigma": 0.1}, 0.9),
    ],
)
def test_the_three_shapes_have_their_mean_redshifts(nz, mean):
    sources = binned_sources(nz)[0]
    assert np.trapezoid(sources.z * sources.density[0], sources.z) == pytest.approx(mean, rel=1e-4)


def test_a_table_by_edges_or_by_centres_gives_the_analytic_survey(tmp_path):
    edges = np.arange(0, 2, 0.01)
    heights = np.exp(-0.5 * ((edges[:, None] + 0.005 - [0.5, 0.75]) / 0.1) ** 2)
    found = []
    for column, z in (("left_edges", edges), ("centres", edges + 0.005)):
        np.savetxt(tmp_path / column, np.c_[z, heights])
        found.append(simulated(nz={"file": str(tmp_path / column), "column": column}))
    np.testing.assert_allclose(found[0].data, found[1].data, rtol=1e-7)
    assert (
        mismatch(found[0].data - simulated(nz={"shape": "gaussian"}).data, found[0].covariance)
        < 1e-4
    )
    with pytest.raises(LoggedError, match="Add `column: centres`"):
        simulated(nz={"file": str(tmp_path / "centres")})


@pytest.mark.parametrize("statistic", ["xi", "cl", "cosebis", "band_powers"])
def test_noise_is_seeded_and_has_the_covariance(statistic):
    described = {"statistic": statistic, "bands": 8, "density": [2, 1, 1, 3, 1]}
    exact, noisy, again = (simulated(**described, seed=seed) for seed in (None, 3, 3))
    np.testing.assert_array_equal(noisy.data, again.data)
    size = len(exact.data)
    assert abs(mismatch(noisy.data - exact.data, exact.covariance) - size) < 4 * (2 * size) ** 0.5


@pytest.mark.parametrize(
    "statistic", [cosebis(0.5, 100, 3), tapered_band_powers(np.geomspace(100, 1500, 5), 0.5, 300)]
)
def test_shape_noise_from_annuli_is_that_of_the_e_modes(statistic):
    per_mode = statistic.filters * (2 * np.pi * statistic.weights / statistic.ell)
    np.testing.assert_allclose(
        np.diag(statistic.shape_noise), np.diag(per_mode @ statistic.filters.T), rtol=0.1
    )


def test_any_binning():
    found = simulated(nz=TWO_BINS, statistic="cl", ell=[50, 100, 400, 500])
    np.testing.assert_allclose(found.model.survey.points.scale[:3], np.sqrt([5e3, 4e4, 2e5]))


@pytest.mark.slow
@given(st.lists(st.integers(1, 60), min_size=1, max_size=6), st.booleans())
def test_blocks_are_factorised_as_the_whole_would_be(sizes, stored_dense):
    random, sizes = np.random.default_rng(0), [*sizes, *[30] * 30]
    groups = np.split(random.permutation(sum(sizes)), np.cumsum(sizes)[:-1])
    covariance = from_blocks(
        groups, [np.eye(n) + np.outer(*2 * [random.normal(size=n)]) for n in sizes]
    )
    whole, vector = dense(covariance), random.normal(size=sum(sizes))
    covariance = whole if stored_dense else covariance
    factor = np.linalg.cholesky(whole)
    np.testing.assert_allclose(dense(cholesky(covariance, "it")), factor, atol=1e-10)
    whitened = Whitener(whitening(covariance, "it"))(vector)
    expected = np.linalg.solve(factor, vector)
    np.testing.assert_allclose(np.sort(whitened), np.sort(expected), atol=1e-9)


def test_a_large_survey_of_band_powers_stays_sparse_and_a_larger_is_refused():
    nz = {"edges": np.linspace(0.1, 2, 21).tolist(), "scatter": 0.03}
    survey = simulate({"nz": nz, "statistic": "cl", "bands": 10}, emulated())
    assert sparse.issparse(survey.select(survey.points.scale > 40).covariance)
    with pytest.raises(InputError, match="21000 data points, and the limit is 20000"):
        simulate({"nz": nz, "statistic": "cl", "bands": 100}, emulated())


@pytest.mark.slow
def test_spectra_of_a_deep_survey_against_pyccl():
    z, ell = np.linspace(0, 4, 801), np.geomspace(50, 3000, 7)
    nz = np.exp(-0.5 * ((z - np.c_[[0.5, 3.2]]) / np.c_[[0.1, 0.075]]) ** 2)
    EE, GI, II = ShearSpectra(z, nz, ell)(**PLANCK)
    ccl, cosmo, power = in_pyccl()
    shear = [ccl.WeakLensingTracer(cosmo, dndz=(z, n)) for n in nz]
    aligned = [
        ccl.WeakLensingTracer(cosmo, dndz=(z, n), has_shear=False, ia_bias=(z, 0 * z + 1))
        for n in nz
    ]

    def theirs(first, second):
        return ccl.angular_cl(cosmo, first, second, ell, p_of_k_a=power)

    np.testing.assert_allclose(EE[1, 0], theirs(*shear), rtol=3e-3)
    np.testing.assert_allclose(EE[1, 1], theirs(shear[1], shear[1]), rtol=3e-3)
    np.testing.assert_allclose(-GI[0, 1], theirs(aligned[0], shear[1]), rtol=5e-3)
    # pyccl's growth factor lets the neutrinos cluster, which by z = 3.2 is worth 0.6% here.
    np.testing.assert_allclose(1.006 * II[1, 1], theirs(aligned[1], aligned[1]), rtol=0.01)


def test_spectra_refuse_what_the_emulator_lacks():
    z = np.linspace(0, 8, 200)
    spectra = ShearSpectra(z, np.exp(-((z - 1) ** 2) * 20), [100, 1000])
    for params, message in [({"h": 0.3}, "h = 0.3, outside"), ({"w0_fld": -0.9}, "not trained on")]:
        with pytest.raises(InputError, match=message):
            spectra(**PLANCK | params)
    with pytest.raises(InputError, match="emulated up to 5"):
        ShearSpectra(z, np.exp(-((z - 6) ** 2)), [100, 1000])(**PLANCK)


@pytest.mark.slow
def test_the_recovery_test_of_the_thesis():
    info = example(
        "gaussian_bins",
        sampler={"kids_emu_likelihoods.Sampler": {"seed": 1, "effective_samples": 1000}},
    )
    sampler = run(info)[1]
    samples, likelihood = (
        sampler.products(skip_samples=0.3, to_getdist=True)["sample"],
        only(sampler.model.likelihood),
    )
    assert len(likelihood.data) == 150
    np.testing.assert_allclose(np.diag(likelihood.covariance) ** 0.5, 0.5 * likelihood.data)
    for name, truth in only(info["likelihood"])["simulate"]["truth"].items():
        assert abs(samples.mean(name) - truth) < 1.5 * samples.std(name)


def test_the_data_follow_the_priors_means_and_unused_options_are_refused():
    options = {"simulate": {"truth": PLANCK}, "m_mean": -0.05, "dz_mean": [0, 0.03, 0, 0, -0.03]}
    run = model({"Emulator": HMCODE}, {"CosmicShear": options}, PLANCK | {"shear_A_IA": 0})
    assert run.logposterior([]).loglike == pytest.approx(0, abs=1e-3)
    with pytest.raises(LoggedError, match="`simulate: ell` has no effect"):
        simulated(ell=[100, 1500])
    with pytest.raises(LoggedError, match="has no parameter shear_etaIA"):
        model({"Emulator": HMCODE}, {"CosmicShear": options}, PLANCK | {"shear_etaIA": 0})


@pytest.mark.slow
@pytest.mark.parametrize("theory", ["Emulator", "MopedEmulator"])
def test_two_surveys_keep_their_own_parameters(theory):
    shear = {"class": "kids_emu_likelihoods.CosmicShear", "simulate": True}
    surveys = {"a": shear | {"dz_mean": 0.05}, "b": shear}
    params = TRUTH | {"S8": uniform(0.7, 0.8), "shear_A_IA": 0}
    with pytest.raises(LoggedError, match="its own `prefix`"):
        model({theory: HMCODE}, surveys, params)
    surveys["b"] = shear | {"prefix": "deep", "simulate": {"truth": {"deep_A_IA": 1}}}
    both = model({theory: HMCODE}, surveys, params)
    assert (both.loglikes({"S8": TRUTH["S8"], "deep_A_IA": 1})[0] > -0.02).all()


def test_a_nuisance_parameter_needs_its_prefix():
    with pytest.raises(LoggedError, match="Put the survey's prefix before it"):
        model({"Emulator": HMCODE}, SIMULATED, PLANCK | {"eta_IA": 1})

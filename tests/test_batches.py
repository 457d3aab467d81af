"""A batch of points gives what a loop over them does."""

import math

import numpy as np
import pytest
from helpers import PLANCK, example, only, uniform

from kids_emu_likelihoods import Posterior, PowerSpectrum, ShearSpectra
from kids_emu_likelihoods.errors import InputError


def mixed_points(posterior, count=49):
    """From near the posterior, from all over the prior, and from beyond it."""
    prior, random = posterior.model.prior, np.random.default_rng(0)
    near = [prior.reference(random_state=random, warn_if_no_ref=False) for _ in range(count)]
    return random.permutation(
        np.vstack(
            [near, prior.sample(count, ignore_external=True, random_state=random), 3 * near[0]]
        )
    )


def served_by_the_batch(posterior, points):
    """Cobaya takes over any point that the batch gives up on, which would hide a broken batch."""
    posterior.model.logpost = lambda point: np.nan
    return np.isfinite(posterior(points))


def assert_as_in_a_loop(info):
    posterior = Posterior(info)
    points = mixed_points(posterior)
    expected = [posterior(point) for point in points]
    allowed = np.isfinite(expected)
    assert 40 < allowed.sum() < len(points)
    np.testing.assert_allclose(posterior(points), expected, rtol=1e-6)
    batched = served_by_the_batch(posterior, points)
    if "kids_emu_likelihoods.MopedEmulator" in info["theory"]:  # it serves only near the posterior
        assert batched.sum() > 24
    else:
        np.testing.assert_array_equal(batched, allowed)


@pytest.mark.slow
@pytest.mark.parametrize("theory", ["Emulator", "MopedEmulator"])
@pytest.mark.parametrize("name", ["quickstart", "kv450", "kids450", "kids1000_xi", "jla_binned"])
def test_each_yaml(request, theory, name):
    if name.startswith("k"):
        request.getfixturevalue(f"{name.split('_')[0]}_data")
    info = example(name)
    assert_as_in_a_loop(info | {"theory": {f"kids_emu_likelihoods.{theory}": only(info["theory"])}})


@pytest.mark.parametrize(
    "prior",
    ["lambda h, n_s: -np.sum([h, n_s]) ** 2", lambda h: -math.cos(h) if h < 0.8 else -np.inf],
)
def test_external_priors_and_more_nuisance_parameters(prior):
    info = example("quickstart", prior={"mine": prior})
    only(info["likelihood"]).update(m_sigma=0.02, baryons="AGN")
    info["params"] |= {"shear_eta_IA": {"prior": {"min": -2, "max": 2}}, "c_min": 3.13}
    assert_as_in_a_loop(info)


@pytest.mark.parametrize("varied", [{}, {"n_s": uniform(0.9, 1)}, {"h": uniform(0.65, 0.75)}])
def test_a_cosmology_that_is_mostly_fixed(varied):
    info = example("quickstart") | {"params": PLANCK | varied}
    posterior = Posterior(info)
    points = mixed_points(posterior, 3)
    expected = [posterior(point) for point in points]
    np.testing.assert_allclose(posterior(points), expected, rtol=1e-6)
    np.testing.assert_array_equal(served_by_the_batch(posterior, points), np.isfinite(expected))
    with pytest.raises(InputError, match="a value for each of"):
        posterior(points[:, 1:])


@pytest.mark.slow
def test_supernovae_in_curved_universes_and_beside_shear():
    info = example("jla_binned")
    # Some of these have no big bang.
    info["params"] |= {"Omega_k": uniform(-1.5, 1)}
    assert_as_in_a_loop(info)
    info = example("quickstart")
    info["likelihood"]["kids_emu_likelihoods.JLABinned"] = None
    assert_as_in_a_loop(info)


@pytest.mark.slow
def test_spectra_for_arrays_of_parameters():
    z = np.linspace(0, 2, 100)
    power = PowerSpectrum([0, 1], [0.1, 1, 5], "hmcode2020")
    shear = ShearSpectra(z, [z * np.exp(-4 * z), z**3 * np.exp(-4 * z)], [50, 500], "hmcode2020")
    fixed = PLANCK | {"log10T_heat_hmcode": 7.8, "N_ur": 0.00641, "Omega_k": 0}
    w0, mass = np.linspace(-1.2, -0.7, 7)[:, None], np.linspace(0.01, 0.1, 7)
    for function in (power, lambda **params: shear(**params).GI):
        batch = function(**fixed, w0_fld=w0, m_ncdm=mass)
        np.testing.assert_allclose(
            batch[6, 6], function(**fixed, w0_fld=-0.7, m_ncdm=0.1), rtol=1e-6
        )
        np.testing.assert_allclose(
            batch[0, 6], function(**fixed, w0_fld=-1.2, m_ncdm=0.1), rtol=1e-6
        )
    with pytest.raises(InputError, match=r"m_ncdm = 0\.5, outside"):
        power(**fixed, m_ncdm=[0.1, 0.5])

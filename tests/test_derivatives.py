"""Analytic derivatives, against finite differences of the emulator and of CLASS."""

import numpy as np
import pytest
from helpers import PLANCK, example, only

from kids_emu_likelihoods import Posterior, PowerSpectrum
from kids_emu_likelihoods.cosmology.boltzmann import Solver
from kids_emu_likelihoods.emulation.trained_files import load_emulator
from kids_emu_likelihoods.errors import InputError

Z, K = np.array([0, 0.5, 1.5]), np.geomspace(2e-3, 8, 60)
USUAL = {"omegam": 0.3, "H0": 70.0, "Omega_b": 0.046, "ns": 0.96}
POINTS = {
    "hmcode2016": PLANCK | {"c_min": 2.6},
    "halofit": USUAL | {"S8": 0.78, "m_ncdm": 0.1},
    "hmcode2020": USUAL
    | {"sigma8": 0.8, "m_ncdm": 0.05, "w0_fld": -0.8, "wa_fld": -0.6, "log10T_heat_hmcode": 7.8},
}


def differences(function, point, steps):
    """Nine-point derivatives along each axis, whose wide steps stay clear of rounding errors."""
    weights = {1: 4 / 5, 2: -1 / 5, 3: 4 / 105, 4: -1 / 280}
    return np.array(
        [
            sum(
                w * (function(point + n * step) - function(point - n * step))
                for n, w in weights.items()
            )
            / step.sum()
            for step in np.diag(steps)
        ]
    )


def assert_close(found, expected, tolerance):
    """For each parameter, as a share of its peak."""
    errors = np.abs(found - expected).reshape(len(found), -1).max(axis=1)
    assert (errors <= tolerance * np.abs(expected).reshape(len(found), -1).max(axis=1)).all()


@pytest.mark.slow
@pytest.mark.parametrize("physics", POINTS)
def test_power_against_finite_differences(physics):
    power, names, point = (
        PowerSpectrum(Z, K, physics),
        list(POINTS[physics]),
        np.array(list(POINTS[physics].values())),
    )
    found = power.derivatives(2, **POINTS[physics])
    steps = np.abs(point) * [
        2e-2 if name in ("w0_fld", "wa_fld", "m_ncdm") else 6e-3 for name in names
    ]

    def named(x):
        return dict(zip(names, x.tolist(), strict=True))

    assert found.names == names
    np.testing.assert_allclose(found.value, power(**POINTS[physics]), rtol=1e-7)
    assert_close(
        found.first / found.value,
        differences(lambda x: power(**named(x)), point, steps) / found.value,
        1e-5,
    )
    scale = np.abs(point)[:, None, None] / found.value
    second = differences(lambda x: power.derivatives(**named(x)).first, point, steps)
    assert_close(found.second * scale, second * scale, 1e-5)


@pytest.mark.lengthy
@pytest.mark.slow
def test_power_against_class(classy):
    point, physics = POINTS["hmcode2016"], load_emulator("hmcode2016").physics
    found = PowerSpectrum(Z, K).derivatives(**point)

    def ln_power(**change):
        args = (
            {**physics.extra_args, "output": "mPk", "z_max_pk": 2, "P_k_max_1/Mpc": 40}
            | point
            | change
        )
        spectra = Solver(classy.Class, args).spectra(Z, K)
        return spectra.ln_linear + spectra.ln_boost

    # Wide steps, which CLASS's own noise needs, but a narrow one where the BAO move.
    steps = dict(zip(point, (0.001, 0.0004, 0.02, 0.02, 0.05, 0.1), strict=True))
    expected = [
        (ln_power(**{n: point[n] + s}) - ln_power(**{n: point[n] - s})) / (2 * s)
        for n, s in steps.items()
    ]
    assert_close(found.first / found.value, np.array(expected), 0.01)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["quickstart", "kv450", "kids450", "kids1000_xi"])
def test_moped_coefficients_against_finite_differences(request, name):
    if name != "quickstart":
        request.getfixturevalue(f"{name.split('_')[0]}_data")
    info = example(name)
    posterior = Posterior(
        info | {"theory": {"kids_emu_likelihoods.MopedEmulator": only(info["theory"])}}
    )
    prior = posterior.model.prior
    point = np.mean(
        [prior.reference(random_state=i, warn_if_no_ref=False) for i in range(5)], axis=0
    )
    steps = 1e-2 * np.sqrt(np.diag(prior.covmat()))

    def at(x, order=1):
        return only(posterior.moped_derivatives(x, order))

    found, compression = (
        at(point, 2),
        only(only(posterior.model.theory).compressed).surrogate.target.compression,
    )
    assert compression.chi2(found.value) == pytest.approx(
        -2 * posterior.model.logposterior(point).loglike
    )
    assert_close(found.first, differences(lambda x: at(x).value, point, steps), 1e-5)
    assert_close(
        found.second * steps[:, None],
        differences(lambda x: at(x).first, point, steps) * steps[:, None],
        1e-5,
    )


def test_what_cannot_be_differentiated():
    with pytest.raises(InputError, match=r"h = 0\.3, outside"):
        PowerSpectrum(Z, K).derivatives(**PLANCK | {"h": 0.3})
    with pytest.raises(InputError, match="`k` must be"):
        PowerSpectrum(Z, [100])
    posterior = Posterior(example("quickstart"))
    with pytest.raises(InputError, match="MopedEmulator"):
        posterior.moped_derivatives(posterior.model.prior.reference(warn_if_no_ref=False))

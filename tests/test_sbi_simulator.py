"""The forward model of simulation-based inference."""

import numpy as np
import pytest
from helpers import emulated, in_pyccl
from scipy.special import spherical_jn

from kids_emu_likelihoods.errors import InputError

hp = pytest.importorskip("healpy", reason="needs the sbi extra")
glass = pytest.importorskip("glass", reason="needs the sbi extra")

from kids_emu_likelihoods.sbi import lognormal, shells  # noqa: E402
from kids_emu_likelihoods.sbi.analytic import analytic_model  # noqa: E402
from kids_emu_likelihoods.sbi.galaxies import BIASES  # noqa: E402
from kids_emu_likelihoods.sbi.simulator import Simulator  # noqa: E402

SMALL = {"nside": 32, "bands": 4, "shells": 8}
UNBIASED = {f"{name}_{end}": 0 for name in BIASES for end in ("mean", "sigma")}


def test_fftlog_against_direct_integration():
    chi, k = np.linspace(300, 1500, 1201), np.linspace(1e-4, 0.3, 1500)
    windows = np.maximum(1 - np.abs(chi - np.c_[[700, 1100]]) / 400, 0)
    ln_power = np.log(k / (1 + (k / 0.02) ** 2.5))
    kernels = np.array([np.interp(shells.CHI, chi, w, 0, 0) for w in windows])
    for ell in (2, 30):
        transforms = windows @ spherical_jn(ell, np.outer(chi, k))
        expected = 2 / np.pi * transforms * (k**2 * np.exp(ln_power) * (k[1] - k[0])) @ transforms.T
        found = shells._beyond_limber(kernels, ell, np.log(k), ln_power)
        np.testing.assert_allclose(found, expected, atol=3e-3 * expected.max())


@pytest.mark.slow
def test_a_shell_leaves_pyccls_limber_spectrum_on_large_scales_only():
    ccl, cosmo, power = in_pyccl()
    own = Simulator(SMALL).shells
    window, ell = own.windows[4], np.array([2, 60])
    tracer = ccl.NumberCountsTracer(
        cosmo, dndz=(window.za, window.wa), bias=(window.za, 0 * window.za + 1), has_rsd=False
    )
    limber = ccl.angular_cl(cosmo, tracer, tracer, ell, p_of_k_a=power)
    ratios = own.matter(emulated()).spectra[4, 4, ell] / limber
    assert abs(ratios[0] - 1) > 0.2
    assert ratios[-1] == pytest.approx(1, abs=0.01)


def test_the_transforms_in_the_footprint_are_healpys():
    footprint, random = Simulator(SMALL).footprint, np.random.default_rng(0)
    field = random.normal(size=len(footprint.pixels)) + 1j * random.normal(
        size=len(footprint.pixels)
    )
    E = hp.map2alm_spin(footprint.on_the_sky(np.array([field.real, field.imag])), 2, 64)[0]
    np.testing.assert_allclose(footprint.e_modes(field, 64), E, atol=1e-12)
    first, second = hp.alm2map_spin([E, 0 * E], 32, 2, 64)
    np.testing.assert_allclose(
        footprint.shear(E, 64), (first + 1j * second)[footprint.pixels], atol=1e-10
    )


def test_gaussian_spectra_are_those_of_glass():
    own = Simulator(SMALL).shells
    spectra, fields = own.matter(emulated()).spectra, glass.lognormal_fields(own.windows)
    ours = lognormal.gaussian_spectra(spectra)
    for i, j in ((0, 0), (1, 0), (5, 5)):
        theirs = glass.grf.solve(spectra[i, j], fields[i], fields[j], pad=130, monopole=0)[0]
        np.testing.assert_allclose(ours[i, j, 2:], theirs[2:], atol=2e-3 * np.abs(theirs).max())


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [pytest.param("isotropic", marks=pytest.mark.lengthy), "anisotropic"]
)
def test_the_mean_is_the_analytic_prediction_through_the_mask(model):
    simulator = Simulator(SMALL | UNBIASED | {"model": model, "m_mean": 0.05, "dz_mean": 0.03})
    cosmology = emulated()
    spectra = np.array([simulator(cosmology, 1, seed) for seed in range(150)])
    analytic = analytic_model(simulator, spectra[0], cosmology)
    expected = analytic.prediction(analytic.prepare(cosmology), {"sbi_A_IA": 1})
    pulls = (spectra.mean(axis=0) - expected) / spectra.std(axis=0) * len(spectra) ** 0.5
    assert np.mean(pulls**2) < 1.8
    weights = analytic.whitening.T @ analytic.whitening @ expected
    amplitudes = spectra @ weights / (expected @ weights)
    assert amplitudes.mean() == pytest.approx(1, abs=3 * amplitudes.std() / len(spectra) ** 0.5)
    assert amplitudes.std() / len(spectra) ** 0.5 < 0.01


@pytest.mark.slow
def test_pixel_sums_stand_for_a_catalogue():
    """Pure shape noise, galaxy by galaxy, leaves no power and scatters as the simulator's does."""
    few = {"density": 0.002, "density_slope": 0, "nz": {"shape": "gaussian", "means": [0.05]}}
    few |= {"sigma_e": 0.3, "sigma_e_slope": 0, "z_slope": 0, "galaxy_bias": 0}
    simulator = Simulator({"nside": 16, "bands": 3} | UNBIASED | few)
    random, measured = np.random.default_rng(0), []
    for _ in range(100):
        pixels = np.repeat(simulator.footprint.pixels, random.poisson(simulator.galaxies.counts[0]))
        position, shapes = (
            hp.pix2ang(16, pixels, lonlat=True),
            random.normal(0, 0.3, (2, len(pixels))),
        )
        measured.append(simulator.estimator.of_catalogue(*position, *shapes, np.ones(len(pixels))))
    simulated = [simulator(emulated(), 0, seed) for seed in range(100)]
    assert (np.abs(np.mean(measured, axis=0)) < 0.35 * np.std(measured, axis=0)).all()
    np.testing.assert_allclose(np.std(simulated, axis=0), np.std(measured, axis=0), rtol=0.3)


@pytest.mark.slow
def test_shear_biases_act_as_defined():
    def bands(**changes):
        return Simulator(SMALL | UNBIASED | {"sigma_e": 0, "sigma_e_slope": 0} | changes)(
            emulated(), 0, 0
        )

    plain = bands()
    np.testing.assert_allclose(bands(m_mean=0.1), 1.21 * plain, rtol=1e-9)
    for name, size in (("c1_mean", 2e-3), ("alpha2_mean", 0.3)):
        assert ((bands(**{name: size}) + bands(**{name: -size})) / 2 > plain).all()
    even = {"model": "isotropic"}
    np.testing.assert_array_equal(bands(alpha1_mean=0.3, **even), bands(**even))


def test_the_real_depth_classes(kids1000_data):
    pattern = str(kids1000_data.parent / "kids1000_depth" / "nz_depth{depth}_bin{bin}.txt")
    sources = Simulator(
        SMALL | {"depth_nz": pattern, "depth_nz_column": "left_edges"}
    ).galaxies.sources
    made_up = Simulator(SMALL).galaxies.sources
    real, ours = (np.trapezoid(s.z * s.density, s.z) for s in (sources, made_up))
    np.testing.assert_allclose(ours[-1] - ours[0], real[-1] - real[0], atol=0.004)


def test_the_users_maps(tmp_path):
    def written(name, values, **options):
        hp.write_map(tmp_path / name, values, dtype=float, overwrite=True, **options)
        return str(tmp_path / name)

    north = np.arange(12 * 32**2) < 3000
    maps = {"mask": written("mask.fits", hp.reorder(0.5 * north, r2n=True), nest=True)}
    maps["depth"] = written("depth.fits", np.where(north, 4, hp.UNSEEN), coord="C")
    maps["psf"] = written("psf.fits", [0.01 * north, -0.02 * north])
    footprint = Simulator(SMALL | maps).footprint
    np.testing.assert_array_equal(footprint.pixels, np.arange(3000))
    assert (footprint.mask[0], footprint.depth[0], footprint.psf[0]) == (0.5, 4, 0.01 - 0.02j)
    for name, values, message in [
        ("depth", np.ones(12 * 16**2), "has nside 16, and the simulation has 32"),
        ("mask", 0.0 * north, "is empty"),
        ("depth", np.where(north, hp.UNSEEN, 3), "no value in some of the mask"),
        ("psf", 0.1 * north, "with 2 map"),
        ("depth", 25.0 * north, "runs from 25 to 25"),
        ("psf", [2.0 * north, north], "as fractions"),
    ]:
        with pytest.raises(InputError, match=rf"bad\.fits.*{message}"):
            Simulator(SMALL | maps | {name: written("bad.fits", values)})
    with pytest.raises(InputError, match=r"COORDSYS G and .*depth\.fits has COORDSYS C"):
        Simulator(SMALL | maps | {"mask": written("mask.fits", north, coord="G")})
    with pytest.raises(InputError, match="`mask` replaces `area`"):
        Simulator(SMALL | maps | {"area": 1000})


def test_tables_by_depth_are_all_used(tmp_path):
    z = np.linspace(0, 2, 81)
    for depth, number in np.ndindex(10, 5):
        nz = np.exp(-0.5 * ((z - 0.4 - 0.2 * number) / 0.1) ** 2)
        np.savetxt(tmp_path / f"{depth + 1}_{number + 1}.txt", np.c_[z, nz])
    tables = {"depth_nz": str(tmp_path / "{depth}_{bin}.txt"), "depth_nz_column": "centres"}
    assert Simulator(SMALL | tables).galaxies.sources.bins == 5
    with pytest.raises(InputError, match="`depth_nz` replaces `z_slope`"):
        Simulator(SMALL | tables | {"z_slope": 0.01})
    (tmp_path / "1_0.txt").touch()
    with pytest.raises(InputError, match=r"1_0\.txt would be left out"):
        Simulator(SMALL | tables)

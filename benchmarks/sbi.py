"""One simulation against resolution, beside a plain GLASS pipeline that makes every galaxy.

With the folder of a finished `kids-emu sbi sbi.yaml`, also a likelihood step and the bias
from ignoring variable depth. Run: python benchmarks/sbi.py [FOLDER]
"""

from timing import report, seconds_each  # isort: skip
import sys
from dataclasses import replace
from pathlib import Path

import glass
import healpy as hp
import numpy as np
from cobaya import get_model

from kids_emu_likelihoods.lensing.multipoles import spin_factor
from kids_emu_likelihoods.plugin.likelihoods.fiducial import fiducial
from kids_emu_likelihoods.sbi import checks
from kids_emu_likelihoods.sbi.campaign import simulate
from kids_emu_likelihoods.sbi.config import Config
from kids_emu_likelihoods.sbi.learned import LearnedLikelihood
from kids_emu_likelihoods.sbi.simulator import Simulator

KIDS_AREA = 1000


def plain_glass(simulator, cosmology, seed):
    """GLASS's own recipe for the isotropic survey. It is given our shell spectra for free."""
    footprint, galaxies, windows = simulator.footprint, simulator.galaxies, simulator.shells.windows
    nside, lmax, random = footprint.nside, simulator.estimator.lmax, np.random.default_rng(seed)
    matter, fields = simulator.shells.matter(cosmology), glass.lognormal_fields(windows)
    matter.spectra[..., :2] = matter.spectra[..., 2:3]
    # Neighbours alone are correlated, which spares GLASS most of its solving.
    pairs = glass.spectra_indices(len(fields))
    spectra = [matter.spectra[i, j] if i - j < 2 else np.empty(0) for i, j in pairs]
    gaussian = [one.clip(0) for one in glass.solve_gaussian_spectra(fields, spectra)]
    maps = list(glass.generate(fields, gaussian, nside, ncorr=1, rng=random))
    visibility = footprint.on_the_sky(footprint.mask)
    per_arcmin2 = galaxies.counts.sum(axis=1) / (KIDS_AREA * 3600)
    shares = simulator.shells.populations(galaxies.sources, np.zeros(5))[0].clip(0)
    sums = np.zeros((4, 5, len(visibility)))
    for contrast, kappa, share in zip(maps, matter.lensing @ maps, shares.T, strict=True):
        # glass.from_convergence does the same, but downloads healpy's pixel weights.
        E = -hp.almxfl(hp.map2alm(kappa, lmax, iter=0), np.sqrt(spin_factor(np.arange(lmax + 1))))
        shear = hp.alm2map_spin([E, 0 * E], nside, 2, lmax)
        for number, density in enumerate(per_arcmin2 * share):
            for lon, lat, count in glass.positions_from_delta(
                density, contrast, 1.0, visibility, rng=random
            ):
                shapes = glass.ellipticity_intnorm(
                    count, galaxies.sigma_e[number, 0], rng=random, xp=np
                )
                e = glass.galaxy_shear(lon, lat, shapes, kappa, *shear)
                pixels = hp.ang2pix(nside, lon, lat, lonlat=True)
                for row, weights in zip(sums, (None, e.real, e.imag, abs(e) ** 2), strict=True):
                    row[number] += np.bincount(pixels, weights, len(visibility))
    counts, e1, e2, squares = sums[..., footprint.pixels]
    return simulator.estimator.of_sums(counts, e1 + 1j * e2, squares)


def resolutions():
    cosmology = fiducial({})[0]
    for nside in (32, 64, 128, 256, 512):
        simulator = Simulator({"nside": nside, "area": KIDS_AREA, "model": "isotropic"})
        passes = 3 if nside < 256 else 1
        ours = seconds_each(lambda seed, s=simulator: s(cosmology, 0, seed), [0], passes)
        report(f"nside {nside}, {KIDS_AREA} deg²", ours)
        if nside in (64, 256, 512):
            theirs = seconds_each(lambda seed, s=simulator: plain_glass(s, cosmology, seed), [0], 1)
            report("    plain GLASS", theirs, ours)


def depth_bias(folder, mocks=100):
    """Pairs of mocks with the same sky and noise, of which one lacks an effect."""
    config, learned = Config.read(folder / "sbi.yaml"), LearnedLikelihood.load(folder / "sbi.npz")
    no_leakage = {f"alpha{i}_{end}": 0 for i in (1, 2) for end in ("mean", "sigma")}
    surveys = {
        "isotropic": {"model": "isotropic"},
        "variable depth": no_leakage,
        "variable depth and PSF": {},
    }
    points, means = np.tile(list(config.truth.values()), (mocks, 1)), {}
    for name, changes in surveys.items():
        varied = replace(config, survey=config.survey | changes)
        summaries = (
            simulate(varied, points, "pairs", folder / "sbi.simulations") @ learned.vectors.T
        )
        samples = checks.posteriors(learned, summaries, "flows", 4000)
        means[name] = samples.mean(axis=0)[:, list(config.ranges).index("S8")]
    for name in list(surveys)[1:]:
        shift = means[name] - means["isotropic"]
        print(f"S8 with {name}, less without: {shift.mean():+.4f} ± {shift.std() / mocks**0.5:.4f}")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        model = get_model(f"{name}/sbi.run.yaml")
        report(
            "NeuralLikelihood, one step", seconds_each(model.logposterior, model.prior.sample(500))
        )
        depth_bias(Path(name))
    resolutions()

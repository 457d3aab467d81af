"""From a catalogue to realisations of each bin's n(z)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .. import options
from ..arrays import Array
from ..files import write_arrays
from ..surveys.nz_files import MOST_REALISATIONS
from .catalogue import Catalogue
from .gibbs import Sampler

SWEEPS = 1500


@dataclass(frozen=True)
class Realisations:
    """n(z) at the cells' centres `z`, by realisation, bin and redshift."""

    z: Array
    nz: Array
    widths: Array

    @property
    def mean_redshifts(self) -> Array:
        """By realisation and bin."""
        return self.nz @ (self.z * self.widths)

    def save(self, path: Path) -> None:
        """As a file for the likelihoods' `nz_file`."""
        z, nz = self.z, self.nz
        if np.ptp(self.widths) > 1e-6:
            # They join the values by lines, which between uneven cells would move the mean.
            z, nz = (z[:, None] + np.outer(self.widths, [-0.499, 0.499])).ravel(), nz.repeat(2, -1)
        write_arrays(path, {"z": z, "nz": nz})

    def __str__(self) -> str:
        lines = [f"{'bin':>3}{'mean redshift':>22}{'independent realisations':>28}"]
        for number, means in enumerate(self.mean_redshifts.T, 1):
            words = f"{means.mean():.4f} ± {means.std():.4f}"
            lines.append(f"{number:3}{words:>22}{effective_size(means):28.0f}")
        return "\n".join(lines)


def effective_size(series: Array) -> float:
    """The number of independent values, from the autocorrelation up to its first zero."""
    power = np.abs(np.fft.rfft(series - series.mean(), 2 * len(series))) ** 2
    covariance = np.fft.irfft(power)[: len(series)]
    if covariance[0] == 0:
        return len(series)
    return len(series) / (2 * covariance[: np.argmax(covariance <= 0)].sum() / covariance[0] - 1)


def infer_nz(
    catalogue: Catalogue,
    *,
    realisations: int = 100,
    sweeps: int = SWEEPS,
    concentration: float = 1,
    seed: int = 0,
    progress: bool = False,
) -> Realisations:
    """Draws from the posterior of the true redshifts of the galaxies in each bin.

    One population is inferred from all the galaxies, so bins may be chosen by photometry.
    `concentration` is the Dirichlet prior's for a redshift cell of the mean width.
    """
    from tqdm import trange

    realisations = options.integer("realisations", realisations, 2, MOST_REALISATIONS)
    sweeps = options.integer("sweeps", sweeps, 2 * realisations, 10**7)
    widths, bins = np.diff(catalogue.z_edges), catalogue.bin.max()
    per_redshift = catalogue.likelihood.shape[1] // len(widths)
    alpha = options.number("concentration", concentration, 0.01, 1000) / per_redshift
    alphas = alpha * np.repeat(widths / widths.mean(), per_redshift)
    random = np.random.default_rng(options.integer("seed", seed, 0, 2**32))
    sampler = Sampler(catalogue.likelihood, alphas, random)

    burn_in, total, histograms = sweeps // 5, 0 * sampler.shares, []
    kept = np.linspace(sweeps - 1, burn_in, realisations, endpoint=False).astype(int)
    for sweep in trange(sweeps, desc="Sweeps", disable=not progress):
        cells = sampler.sweep()
        total += sampler.shares
        if sweep in (burn_in // 4, burn_in):
            sampler.tune(total / total.sum())
            total[:] = 0
        if sweep in kept:
            slots = catalogue.bin * len(widths) + cells // per_redshift
            histograms.append(np.bincount(slots, catalogue.weight, (bins + 1) * len(widths)))
    counts = np.reshape(histograms, (realisations, bins + 1, -1))[:, 1:]
    nz = counts / counts.sum(axis=-1, keepdims=True) / widths
    return Realisations(catalogue.z_edges[:-1] + widths / 2, nz, widths)
